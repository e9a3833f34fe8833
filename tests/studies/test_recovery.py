import pandas as pd


def test_the_oracle_goes_deepest_and_the_papers_method_least(cli):
    assert cli("reproduce", "beyond-recovery", "--quick", "--out", "out").code == 0
    half = pd.read_csv("out/beyond-recovery/limits.csv", index_col="method")["50% limit, dB"]
    assert half["oracle"] < half["auto"] < half["paper"]
