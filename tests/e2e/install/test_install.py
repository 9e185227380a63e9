"""What cmake --install and cpack deliver, used as a user without root would."""

import os
import pwd
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, Program

pytestmark = pytest.mark.install

CONSUMER = Path(__file__).with_name("consumer")
SUMS = "[(0, 20), (1, 25)]\n"


def get_cmake_cache_value(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


class User:
    """Runs programs in a home directory of their own, as `nobody` if the tests are run by root."""

    def __init__(self, home):
        self.home = home
        self.identity = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(home, nobody.pw_uid, nobody.pw_gid)

    def __call__(self, program, *arguments, env=None, **options):
        environment = dict.fromkeys(["HOME", "TMPDIR", "OMPI_MCA_orte_tmpdir_base"], self.home)
        environment |= env or {}
        options |= {"env": environment, "timeout": 800, **self.identity}
        return Program(program, self.home)(*arguments, **options)

    def build_with_cmake(self, **settings):
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        self("cmake", "-S", "consumer", "-B", "build", *definitions)
        self("cmake", "--build", "build", "--target", "consumer", "--parallel", os.cpu_count())
        return self.home / "build/consumer"


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(prefix="keyfold-home-") as home:
        shutil.copytree(CONSUMER, Path(home, "consumer"))
        yield User(Path(home))


@pytest.fixture(scope="module")
def prefix():
    """An installation that has been moved since."""
    with tempfile.TemporaryDirectory(prefix="keyfold-prefix-") as directory:
        Path(directory).chmod(0o755)
        Program("cmake", directory)("--install", BUILD, "--prefix", f"{directory}/first")
        yield Path(directory, "first").rename(Path(directory, "moved"))


@pytest.fixture
def libraries(prefix):
    return prefix / get_cmake_cache_value("CMAKE_INSTALL_LIBDIR")


def test_the_command_and_its_scripts_run(user, prefix):
    assert user(prefix / "bin/keyfold", "range", 7, "then", "count", ranks=2).stdout == "7\n"
    study = shlex.split("--launcher mpirun --ranks 1,2 --repeats 1 --workload sort --rows 100")
    assert "same" in user(prefix / "share/keyfold/slurm/scaling-study", *study).stdout
    assert "sbatch" in user(prefix / "share/keyfold/slurm/keyfold.sbatch", status=2).stderr


@pytest.mark.skipif(not (BUILD / "keyfold-submit").exists(), reason="keyfold-submit was not built")
def test_submit_finds_its_moved_package(prefix, tmp_path):
    """Not as `nobody`, since the interpreter may belong to the user who built keyfold."""
    submit = Program(prefix / "bin/keyfold-submit", tmp_path)
    assert "('Messi', 47)" in submit(prefix / "share/keyfold/jobs/pair_rdd_tour.py", ranks=2).stdout


@pytest.mark.skipif(not any(BUILD.glob("libkeyfold_parquet-*")), reason="built without libparquet")
def test_the_command_finds_its_moved_parquet_module(prefix, tmp_path):
    """Not as `nobody`, since libparquet may belong to the user who built keyfold."""
    keyfold = Program(prefix / "bin/keyfold", tmp_path)
    keyfold.run_line("range 7 then write out.parquet")
    assert keyfold.run_line("read out.parquet then count").stdout == "7\n"


def test_the_manual_and_completion_are_found(user, prefix):
    assert "reduce" in user("man", "-M", prefix / "share/man", "keyfold").stdout
    completion = prefix / "share/bash-completion/completions/keyfold"
    assert "keyfold" in user("bash", "-c", f"source {completion}; complete -p keyfold").stdout


def test_the_library_exports_exactly_the_public_functions(user, prefix, libraries):
    library = libraries / "libkeyfold.so"
    assert re.search(r"SONAME +libkeyfold\.so\.\d", user("objdump", "-p", library).stdout)
    exported = set(user("nm", "-D", "--defined-only", "-j", library).stdout.split())
    headers = "".join(path.read_text() for path in prefix.glob("include/keyfold/*.h"))
    declared = re.findall(r"^(?!static|typedef)\w[\w *]*?\b(kf_\w+)\(", headers, re.MULTILINE)
    assert exported == {*declared, "_ZN9__gnu_cxx21zoneinfo_dir_overrideEv"}  # libstdc++'s hook


@pytest.mark.parametrize(
    ("language", "library"),
    [("C", "keyfold::keyfold"), ("C", "keyfold::static"), ("CXX", "keyfold::keyfold")],
)
def test_find_package(user, prefix, language, library):
    program = user.build_with_cmake(CMAKE_PREFIX_PATH=prefix, LANGUAGE=language, LIBRARY=library)
    assert user(program, ranks=2).stdout == SUMS


@pytest.mark.parametrize(("compiler", "language"), [("mpicc", "c"), ("mpicxx", "c++")])
def test_pkg_config(user, libraries, compiler, language):
    search = {"PKG_CONFIG_PATH": libraries / "pkgconfig"}
    flags = user("pkg-config", "--cflags", "--libs", "keyfold", env=search).stdout
    user(compiler, "-x", language, "consumer/consumer.c", *shlex.split(flags))
    assert user(user.home / "a.out", ranks=2).stdout == SUMS


def test_fetch_content(user):
    """The repository is a copy of the working tree, so that this tests what is there now."""
    parts = [".cmake", "CMakeLists.txt", "include", "jobs", "slurm", "src"]
    Program("tar", ROOT)("cf", user.home / "tree.tar", *parts)
    commit = "git -c user.name=test -c user.email=test@localhost commit -m tree"
    steps = f"git init -b main tree && cd tree && tar xf ../tree.tar && git add . && {commit}"
    user("sh", "-c", steps)
    repository = f"file://{user.home}/tree"
    program = user.build_with_cmake(REPOSITORY=repository, LANGUAGE="C", LIBRARY="keyfold::keyfold")
    assert user(program, ranks=2).stdout == SUMS


def test_the_debian_package(tmp_path):
    Program("cpack", tmp_path)("--config", BUILD / "CPackConfig.cmake")
    (package,) = tmp_path.glob("keyfold_*.deb")
    dpkg_deb = Program("dpkg-deb", tmp_path)
    depends = dpkg_deb("--field", package, "Depends").stdout
    assert "openmpi-bin" in depends and "libhdf5-openmpi" in depends
    dpkg_deb("--extract", package, "root")
    keyfold = Program(tmp_path / "root/usr/bin/keyfold", tmp_path)
    assert keyfold.run_line("range 7 then count").stdout == "7\n"
    assert list(tmp_path.glob("root/usr/lib/**/keyfold-config.cmake"))


@pytest.mark.parametrize(
    ("setting", "symbol", "message"),
    [("", "H5open", "is serial"), ("#define H5_HAVE_PARALLEL 1", "MPI_File_open", "another MPI")],
)
def test_unusable_hdf5_fails_configuration(tmp_path, setting, symbol, message):
    (tmp_path / "H5pubconf.h").write_text(f"{setting}\n")
    source = f"void {symbol}(void); void call(void) {{ {symbol}(); }}"
    Program("cc", tmp_path).run_line("-shared -fPIC -x c - -o libhdf5.so", input=source)
    rejected = Program("cmake", tmp_path)(ROOT, "-B", "build", f"-DHDF5_ROOT={tmp_path}", status=1)
    stderr = " ".join(rejected.stderr.split())
    assert message in stderr and "libhdf5-openmpi-dev" in stderr


def test_older_compiler_fails_configuration(tmp_path):
    gcc_15_flags = "-DCMAKE_C_FLAGS=-U__GNUC__ -D__GNUC__=15"
    rejected = Program("cmake", tmp_path)(ROOT, "-B", "build", gcc_15_flags, status=1)
    assert "needs GCC 16 or Clang 22" in " ".join(rejected.stderr.split())
