"""A newcomer's likely slips get a message that names the way out."""

from pathlib import Path

import pytest
from support import DUMPS

UNPACK = ("unpack", "dpdk_mldev", "rte_ml_op", DUMPS / "rte_ml_op.arm-linux.bin", "-tarm-linux")


@pytest.mark.parametrize("flag", ["-I.", "-std=c11", "--sysroot=x"])
@pytest.mark.parametrize("command", [("verify", "a.yaml"), ("import", "a.h", "-o", "-")])
def test_compiler_flag_before_the_dashes_is_sent_after_them(cli, command, flag):
    result = cli(*command, flag)
    assert result.exit_code == 2
    assert "after '--'" in result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_failed_write_to_a_device_names_it(cli):
    result = cli(*UNPACK, "-o", "/dev/full")
    assert result.exit_code == 2
    assert result.stderr.startswith("error: /dev/full: ")


def test_following_in_a_raw_file_mentions_base_unless_it_is_given(cli):
    assert "--base" in cli(*UNPACK, "--follow").stderr
    assert cli(*UNPACK, "--follow", "--base", "0").stderr == ""
    assert cli(*UNPACK).stderr == ""
