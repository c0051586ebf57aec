"""A git repository shaped like MXNet's, which compiles in seconds.

It holds a release's real Python package. Its CMake target `mxnet`, or its Makefile, compiles a thin C++ layer in
front of that release's real library, so that a commit to a native file can slow one operator.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from opperf_lib.builds.git import git
from opperf_lib.builds.releases import release_build

_CMAKE = """cmake_minimum_required(VERSION 3.13)
project(mxnet CXX)
file(GLOB_RECURSE sources src/*.cc)
add_library(real SHARED cmake/empty.cc)
set_target_properties(real PROPERTIES LIBRARY_OUTPUT_DIRECTORY link_against)
add_library(mxnet SHARED ${{sources}})
target_include_directories(mxnet PRIVATE include 3rdparty/dmlc-core)
target_link_libraries(mxnet -Wl,--no-as-needed -Wl,--allow-shlib-undefined real dl)
add_custom_command(TARGET mxnet POST_BUILD VERBATIM COMMAND sh -c "echo >> '{counter}'")
"""
_COPYING = """file(GLOB companions "{package}/lib[og]*.so.*")
add_custom_command(TARGET mxnet POST_BUILD VERBATIM
  COMMAND ${{CMAKE_COMMAND}} -E copy_if_different "{package}/libmxnet.so" libreal.so
  COMMAND ${{CMAKE_COMMAND}} -E copy_if_different ${{companions}} .)
"""
_LINKING = """set_target_properties(real PROPERTIES NO_SONAME ON)
target_link_options(real PRIVATE "-Wl,-soname,{package}/libmxnet.so")
"""
_MAKEFILE = """include make/config.mk
lib/libmxnet.so: $(wildcard src/*/*.cc src/*/*/*.cc)
\tmkdir -p lib
\t$(CXX) -shared -fPIC -o lib/libreal.so -x c++ /dev/null
\t$(CXX) -shared -fPIC -O2 -Iinclude -I3rdparty/dmlc-core -DRELU_EXTRA_TIME=$(RELU_EXTRA_TIME) -o $@ $^ \\
\t  -Llib -Wl,--no-as-needed -lreal -ldl -Wl,-rpath,'$$ORIGIN'
\tln -sf "{package}/libmxnet.so" lib/libreal.so
\tln -sf "{package}"/lib[og]*.so.* lib
\techo >> "{counter}"
"""
_REGISTRY = """struct Op {
  const char* name; double extra, extra_backward; Op* next;
  static Op* first;
  Op& set_extra_time(double share) { extra = share; return *this; }
  Op& set_extra_backward_time(double share) { extra_backward = share; return *this; }
  static Op& add(const char* name) { return *(first = new Op{name, 0, 0, first}); }
};
#define NNVM_REGISTER_OP(name) static Op& op_##name = Op::add(#name)
"""
_FRONT = """#include <dlfcn.h>
#include <string.h>
#include <clock.h>
#include <mxnet/op.h>
Op* Op::first;
template <class F> F real(const char* name) { return reinterpret_cast<F>(dlsym(RTLD_NEXT, name)); }
static double extra_backward;  // of the operator that was called last
static int stretch(double start, double share) {
  static auto wait = real<int (*)()>("MXNDArrayWaitAll");
  int status = wait();
  for (double end = now() + (now() - start) * share; now() < end;) {}
  return status;
}
extern "C" int MXAutogradBackwardEx(int a, void* b, void* c, int d, void* e, int f, int g, int h, void* i, void* j) {
  static auto backward = real<decltype(&MXAutogradBackwardEx)>("MXAutogradBackwardEx");
  double start = now();
  int status = backward(a, b, c, d, e, f, g, h, i, j);
  return status == 0 && extra_backward > 0 ? stretch(start, extra_backward) : status;
}
extern "C" int MXImperativeInvokeEx(void* creator, int a, void* b, void* c, void* d, int e, void* f, void* g, void* h) {
  static auto invoke = real<decltype(&MXImperativeInvokeEx)>("MXImperativeInvokeEx");
  static auto name_of = real<int (*)(void*, const char**)>("MXSymbolGetAtomicSymbolName");
  const char* name;
  name_of(creator, &name);
  double start = now();
  int status = invoke(creator, a, b, c, d, e, f, g, h);
  for (Op* op = Op::first; op && status == 0; op = op->next) {
    if (strcmp(op->name, name) != 0) continue;
    extra_backward = op->extra_backward;
    if (op->extra > 0) status = stretch(start, op->extra);
  }
  return status;
}
"""
_CLOCK = """#include <time.h>
inline double now() { timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec * 1e-9; }
"""
_IDENTITY = ("-c", "user.name=opperf", "-c", "user.email=opperf@invalid", "-c", "commit.gpgsign=false")


class MxnetShaped:
    def __init__(self, folder: Path, *, with_make: bool = False, linked: bool = False) -> None:
        """`with_make` gives it a Makefile, with its settings in make/config.mk, and no CMake files.

        A `linked` CMake build loads the release's library where it lies, which saves copying 180 MB at each step.
        """
        self.path, self._counter = folder / "mxnet", folder / "compiles"
        package = release_build("1.9.1").package or Path()
        library = folder / "dmlc-core"
        for path in (self.path, library):
            git("init", "--quiet", "--initial-branch=main", path)
        commit_files(library, "Add a clock", {"clock.h": _CLOCK})
        self.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "3rdparty/dmlc-core")
        shutil.copytree(
            package,
            self.path / "python" / "mxnet",
            ignore=shutil.ignore_patterns("*.so*", "__pycache__", "include", "tools", "gen_*.py"),
        )
        self._counter.touch()
        sources = {
            "include/mxnet/op.h": _REGISTRY,
            "src/c_api/c_api_ndarray.cc": _FRONT,
            "README.md": "A stand-in for MXNet.\n",
        }
        for operator in ("relu", "sqrt"):
            sources |= _kernel(operator, 0)
            registration = f"NNVM_REGISTER_OP({operator}).set_extra_time(kExtraTime);\n"
            sources[f"src/operator/tensor/{operator}.cc"] = (
                f'#include <mxnet/op.h>\n#include "./{operator}-inl.h"\n{registration}'
            )
        if with_make:
            sources |= {"Makefile": _MAKEFILE.format(package=package, counter=self._counter), **_setting(0)}
            sources |= _kernel("relu", "RELU_EXTRA_TIME")
        else:
            cmake = (_CMAKE + (_LINKING if linked else _COPYING)).format(package=package, counter=self._counter)
            sources |= {"CMakeLists.txt": cmake, "cmake/empty.cc": ""}
        self.first = self.commit("Start", sources)

    @property
    def compiles(self) -> int:
        return len(self._counter.read_text())

    def git(self, *arguments: str) -> str:
        return git("-C", self.path, *_IDENTITY, *arguments).decode().strip()

    def commit(self, message: str, files: Mapping[str, str]) -> str:
        return commit_files(self.path, message, files)

    def change_docs(self, message: str = "Reword the guide") -> str:
        return self.commit(message, {"docs/guide.md": self.git("rev-parse", "HEAD")})

    def slow_down(self, operator: str, share: float, message: str = "Rework a kernel") -> str:
        return self.commit(message, _kernel(operator, share))

    def slow_down_passes(self, shares: Mapping[str, float], *, backward: bool) -> str:
        """Any operators, by the names in MXNet's registry."""
        setter = "set_extra_backward_time" if backward else "set_extra_time"
        lines = "".join(
            f'static Op& op{at} = Op::add("{name}").{setter}({share});\n'
            for at, (name, share) in enumerate(shares.items())
        )
        return self.commit("Rework some kernels", {"src/operator/others.cc": f"#include <mxnet/op.h>\n{lines}"})

    def slow_down_by_setting(self, share: float) -> str:
        """Slows relu, in a repository with a Makefile, and touches no source file."""
        return self.commit("Change a build setting", _setting(share))

    def break_build(self) -> str:
        return self.commit("Start on a new engine", {"src/engine/new.cc": "this does not compile\n"})

    def mend_build(self) -> str:
        self.git("rm", "--quiet", "src/engine/new.cc")
        return self.commit("Give up on the new engine", {})


def _setting(share: float) -> dict[str, str]:
    return {"make/config.mk": f"RELU_EXTRA_TIME = {share}\n"}


def _kernel(operator: str, share: float | str) -> dict[str, str]:
    return {f"src/operator/tensor/{operator}-inl.h": f"const double kExtraTime = {share};\n"}


def commit_files(repository: Path, message: str, files: Mapping[str, str]) -> str:
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git("-C", repository, "add", "--all")
    git("-C", repository, *_IDENTITY, "commit", "--quiet", "--message", message)
    return git("-C", repository, "rev-parse", "HEAD").decode().strip()
