"""The catalog's handles, against a stand-in for the vendor's library."""

import ctypes
import subprocess
from pathlib import Path

import pytest
from support import require

import mlgen

STANDIN = Path(__file__).parent / "standin"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("standin") / "libstandin.so"
    subprocess.run(["gcc", "-shared", "-fPIC", STANDIN / "softneuro.c", "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def api():
    return mlgen.load("softneuro")


@pytest.fixture
def make_env(api, library):
    create = ctypes.CDLL(library).standin_env
    create.restype = ctypes.c_void_p
    return lambda count=2: api.morapi_Env(library, create(count))


def test_snapshot_has_every_property(make_env):
    cpu, gpu = make_env().devices
    assert cpu.to_dict() == {
        "obj": "0x1000",
        "name": "cpu",
        "index": 0,
        "arch_id": 2**64 - 1,
        "memory_model": 81,
        "thread_model": 91,
        "cache_line_size": 64,
        "features": ["neon", "fp16"],
    }
    assert (gpu.obj, gpu.name, gpu.features) == (None, "gpü", [])


def test_finding_gives_the_listed_device_or_none(make_env):
    env = make_env()
    assert env.find_device("gpü") == env.devices[1] != env.devices[0]
    assert env.find_device("npu") is None
    assert env.to_dict() == {"devices": [hex(device.address) for device in env.devices]}


@pytest.mark.parametrize("name", ["arch_id", "memory_model", "thread_model", "cache_line_size"])
def test_setter_returns_the_result_when_success_is_unknown(make_env, name):
    device = make_env().devices[0]
    before, setter = device.to_dict(), getattr(device, f"set_{name}")
    assert (setter(33), setter(0)) == (71, -7)
    assert device.to_dict() == {**before, name: 33}


@pytest.mark.parametrize("value", [2**31, -(2**31) - 1, 1.5, "64", None])
def test_argument_that_does_not_fit_is_not_passed(make_env, value):
    device = make_env().devices[0]
    with pytest.raises(mlgen.FieldError, match=r"setCacheLineSize\(size\)"):
        device.set_cache_line_size(value)
    assert device.cache_line_size == 64


@pytest.mark.parametrize("name", ["cpu\0x", b"cpu", None])
def test_key_must_be_whole_text(make_env, name):
    with pytest.raises(mlgen.FieldError, match="i_device_name"):
        make_env().find_device(name)


@pytest.mark.parametrize(("count", "message"), [(-1, "-1 as a count"), (3, "NULL as entry 2")])
def test_list_that_contradicts_its_count_is_an_error(make_env, count, message):
    with pytest.raises(RuntimeError, match=message):
        make_env(count).to_dict()


@pytest.mark.parametrize("null", [0, None, ctypes.c_void_p()])
def test_null_handle_is_refused(api, library, null):
    with pytest.raises(ValueError, match="cannot be NULL"):
        api.morapi_Device(library, null)


def test_missing_symbol_names_function_and_library(api, tmp_path):
    empty = tmp_path / "libempty.so"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", empty], input=b"int x;", check=True)
    with pytest.raises(OSError, match="libempty.so has no function 'morapi_Device_getObj'"):
        api.morapi_Device(empty, 8).to_dict()


def test_empty_library_name_is_refused(api):
    with pytest.raises(ValueError, match="library's name is empty"):
        api.morapi_Device("", 8)


def test_host_must_be_the_target(library):
    with pytest.raises(OSError, match="generated for arm-none-eabi"):
        mlgen.load("softneuro", "arm-none-eabi").morapi_Env(library, 8)


@pytest.mark.parametrize("name", ["SIZE", "ALIGN", "unpack"])
def test_opaque_type_says_why_it_has_no_bytes(api, name):
    with pytest.raises(AttributeError, match=f"morapi_Device is opaque, so it has no {name}"):
        getattr(api.morapi_Device, name)


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang"])
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("", "", ""),
        ("setArchID(morapi_Device *, morapi_Uint64", "setArchID(morapi_Device *, int", "setArchID"),
        ("getIndex", "getPosition", "morapi_Device_getIndex"),
        ("MODEL_UNSHARED", "MODEL_PRIVATE", "MORAPI_DEVICE_THREAD_MODEL_UNSHARED"),
        ("uint64_t morapi_Uint64", "uint32_t morapi_Uint64", "the schema assumes"),
        ("STANDIN_DONE = 71", "STANDIN_DONE = 1LL << 40", "morapi_Result"),
    ],
)
def test_checks_fail_exactly_when_the_header_drifts(cli, tmp_path, compiler, old, new, named):
    header = (STANDIN / "morapi_softneuro.h").read_text()
    (tmp_path / "morapi_softneuro.h").write_text(header.replace(old, new))
    cli("build", "softneuro", "-o", tmp_path / "out")
    language = "-xc++" if compiler == "g++" else "-xc"
    command = [require(compiler), "-fsyntax-only", "-Wall", "-Werror", f"-I{tmp_path}", language]
    built = subprocess.run(
        [*command, tmp_path / "out/softneuro/softneuro_check.h"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert bool(built.returncode) == bool(named) and named in built.stderr, built.stderr
    verified = cli("verify", "softneuro", "--cc", compiler, "--", f"-I{tmp_path}")
    assert verified.exit_code == bool(named) and named in verified.output, verified.output
