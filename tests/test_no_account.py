import os
import subprocess
import sys

# As in a container that runs under a number with no line in /etc/passwd.
PROGRAM = """
import pwd
pwd.getpwuid = {}.__getitem__
import dimtrack.tracking.runs, astropy.io.fits
print(dimtrack.tracking.runs.user_name())
"""


def test_a_user_without_a_name_or_a_home_can_start():
    unset = {"HOME", "USER", "LOGNAME", "LNAME", "USERNAME"}
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True)
    assert done.stdout.split() == [b"unknown"], done.stderr
