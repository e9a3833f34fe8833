import pytest

from dimtrack.errors import InputError
from dimtrack.labelled.sheets import read_sheet

PLAIN = "frame,x,y,note\n0,5.25,20.5,été\n1,6.75,21,\n"
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


def read(folder, content):
    (folder / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sheet(folder / "a.csv", ("x", "y"), ("frame",)).to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN.upper().replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", ",,\n").replace("note,,", "note"),
        PLAIN.replace("\n", "\n,,,\n\n"),
        PLAIN.encode("cp1252"),
        "sep=,\n" + PLAIN,
        'Night 3, "east"; x and y\n\n' + PLAIN,
        "# " + PLAIN,
        EUROPEAN,
        EUROPEAN.replace(";", "\t"),
        'frame,x,y\n0,"5,25","20,5"\n1,"6,75",21\n',
        ",y,frame,x\n0,20.5,0,5.25\n,y,frame,x\n1,2.1E+01,1.0,6.75\n",
    ],
)
def test_labels_are_read_as_spreadsheets_save_them(tmp_path, content):
    assert read(tmp_path, content) == [[5.25, 20.5, 0], [6.75, 21, 1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row names them"),
        ("x,z\n1,2\n", "columns x and y"),
        ("x,y\n1,2\nabout 1,2\n", "x is 'about 1' on line 3"),
        ("x,y\n1,inf\n", "y is 'inf'"),
        ("x,y\n5,25,20,5\n", "line 2: it has more fields"),
        ("x,y,X\n1,2,3\n", "column x twice"),
        ('x,y\n"1,234",20\n', "1,234 may be a decimal mark or group thousands"),
        ("x;y\n1.234;20,5\n", "20,5 may be a decimal mark"),
        ('x,y,note\n1,2,"open\n3,4,\n', "bad quoting"),
        (PLAIN.encode("utf-16"), "not in UTF-8"),
    ],
)
def test_the_true_cause_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"a\.csv.*{cause}"):
        read(tmp_path, content)
