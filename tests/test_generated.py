from support import ROOT


def test_committed_catalog_is_current(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = cli("build", "--check")
    assert result.exit_code == 0, result.output
