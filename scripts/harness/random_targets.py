"""The targets of random programs: the features that each has, and the flags that build it."""

from dataclasses import dataclass

from . import toolchain
from .toolchain import Recipe

LEVELS = ["-O0", "-O1", "-O2", "-O3", "-O2 -g"]

# The share of programs that have each feature, where the target has it. Those that can keep a whole
# program in one module are rare, so that most programs are split.
FEATURE_ODDS = {
    "aliases": 0.4,
    "buffered_printf": 0.15,
    "call_graph": 0.5,
    "code_object_version": 0.3,
    "constructors": 0.4,
    "crowded_callees": 0.35,
    "dispatcher": 0.4,
    "dynamic_shared": 0.45,
    "dynamic_shared_through_pointers": 0.1,
    "function_pointers": 0.5,
    "hungry_callees": 0.5,
    "incomplete_types": 0.3,
    "init_array": 0.12,
    "large_table": 0.3,
    "late_constants": 0.25,
    "launch_bounds": 0.5,
    "libcall": 0.25,
    "library_callback": 0.25,
    "library_override": 0.25,
    "long_chains": 0.3,
    "member_constructors": 0.2,
    "parallel_loops": 0.5,
    "parallel_regions": 0.3,
    "printed_addresses": 0.3,
    "profile": 0.08,
    "read_only_views": 0.25,
    "resolved_calls": 0.4,
    "sections": 0.12,
    "sequential_helpers": 0.35,
    "shared_memory": 0.6,
    "shared_through_pointers": 0.4,
    "virtual_calls": 0.4,
    "work_groups": 0.5,
}
# These are drawn apart from the rest, so a seed's other code is the same with and without them.
# The last three add to the routines, and mean nothing in a program that has none.
SEPARATE_FEATURE_ODDS = {
    "distant_code_object_version": 0.2,
    "wave64": 0.4,
    "routines": 0.75,
    "dynamic_shared_in_routines": 0.25,
    "recursion": 0.4,
    "routine_table": 0.45,
}


@dataclass(frozen=True)
class Target:
    language: str  # openmp, cuda or hip
    arch: str  # cpu, or a GPU's such as gfx90a or sm_80
    llvm: int
    new_driver: bool = True  # Without it, HIP is linked by lld and not by the wrapper.

    def __str__(self) -> str:
        return f"{self.language}-{self.arch}-{self.llvm}{'' if self.new_driver else '-lld'}"

    @property
    def is_amdgpu(self) -> bool:
        return self.arch.startswith("gfx")

    @property
    def is_nvptx(self) -> bool:
        return self.arch.startswith("sm_")

    @property
    def features(self) -> list[str]:
        is_cpu = self.arch == "cpu"
        takes_library = is_cpu or (self.language, self.llvm) == ("cuda", 22)
        has = {
            # Under stock too, nvlink fails with "reference to deleted symbol".
            "aliases": self.language != "cuda",
            "buffered_printf": self.language == "hip",
            "code_object_version": self.is_amdgpu,
            # CUDA has no constructors on the device.
            "constructors": self.language != "cuda",
            # Under stock too, ptxas refuses a function that has more registers than a kernel may.
            "crowded_callees": self.is_amdgpu,
            "distant_code_object_version": self.language == "hip",
            "dynamic_shared": self.language != "openmp",
            "dynamic_shared_in_routines": self.language != "openmp",
            "dynamic_shared_through_pointers": self.language != "openmp",
            "init_array": is_cpu,
            # HIP makes each file's initialiser a kernel, and the first to be called ends them all.
            "late_constants": self.language == "openmp",
            "launch_bounds": self.language != "openmp",
            # LLVM 22 has no libcalls for a GPU's atomics.
            "libcall": is_cpu or self.llvm == 19,
            # Stock 19 cannot link a library from nvcc.
            "library_callback": takes_library,
            # Stock 19 keeps a weak function that the library overrides.
            "library_override": takes_library and self.llvm > 19,
            "long_chains": self.language == "openmp",
            # Their order is the wrapper's own, which only stock's link of the program can show.
            "member_constructors": is_cpu,
            "parallel_loops": self.language == "openmp",
            "parallel_regions": self.language == "openmp",
            # What a program prints on a GPU must be the same in every run.
            "printed_addresses": is_cpu,
            # PTX has no named sections, and so no profile either. For AMDGPU, clang 22 gives the
            # counters of weak functions strong names, which no linker accepts.
            "profile": is_cpu or self.is_amdgpu and self.llvm == 19,
            "sections": not self.is_nvptx,
            "sequential_helpers": self.language == "openmp",
            "shared_memory": not is_cpu,
            # OpenMP's runtime is built for waves of 32.
            "wave64": (self.language, self.arch) == ("hip", "gfx1100"),
            "work_groups": self.language != "openmp",
        }
        return [feature for feature in FEATURE_ODDS | SEPARATE_FEATURE_ODDS
                if has.get(feature, True)]

    def code_object_version(self, features: frozenset[str]) -> int:
        default, one_less, distant = (5, 4, 6) if self.llvm == 19 else (6, 5, 4)
        if "distant_code_object_version" in features:
            return distant
        return one_less if "code_object_version" in features else default

    def recipe(self, level: str, features: frozenset[str]) -> Recipe:
        if self.language == "openmp" and self.is_amdgpu:
            # The emulator loads a program as a library. Debian's ROCm libraries are too old for
            # some of its processors, and these programs need none of them.
            recipe = Recipe(self.llvm, ("-fopenmp", f"--offload-arch={self.arch}", "-nogpulib"),
                            ("-fPIC",), toolchain.openmp(self.llvm).link_flags)
            recipe = recipe.linking_with("-shared", "-lomptarget.devicertl")
        elif self.language == "openmp":
            recipe = toolchain.openmp(self.llvm, *([] if self.arch == "cpu" else [self.arch]))
        elif self.language == "cuda":
            recipe = toolchain.bare_cuda(self.llvm, self.arch).compiling_with("-xcuda")
            recipe = recipe.linking_with(*toolchain.cuda_runtime())
        else:
            # A shared library needs no HIP runtime to link against.
            recipe = toolchain.bare_hip(self.llvm, self.arch, new_driver=self.new_driver)
            recipe = recipe.compiling_with("-xhip", "-fPIC", "-fgpu-allow-device-init")
            recipe = recipe.linking_with("-shared")
            # Clang 19's new driver names a static kernel after the macros that are defined, and
            # unwind tables define one on the host alone.
            recipe = recipe.compiling_with("-fno-asynchronous-unwind-tables")
        recipe = recipe.with_flags(*level.split())
        recipe = recipe.compiling_with("-w", "-fno-rtti", "-fno-exceptions")
        if self.language == "openmp" and self.arch != "cpu" and level == "-O0":
            # Stock crashes if it links the GPU's OpenMP runtime at -O0.
            recipe = recipe.linking_with("-O2")
        if level.startswith(("-O2", "-O3")):
            # Below these, stock leaves many calls through pointers as they are.
            recipe = recipe.compiling_with("-DRESOLVES_CALLS")
        if "buffered_printf" in features:
            recipe = recipe.compiling_with("-mprintf-kind=buffered")
        if self.is_amdgpu:
            # The link is not told, and so assumes that LLVM's default.
            version = self.code_object_version(features)
            recipe = recipe.compiling_with(f"-mcode-object-version={version}",
                                           f"-DCODE_OBJECT={version}")
        if "wave64" in features:
            recipe = recipe.with_flags("-mwavefrontsize64")
        if "profile" in features:
            # The program reads its own counters, so it is linked without the profile's runtime.
            recipe = recipe.compiling_with("-Xclang", "-fprofile-instrument=clang")
        return recipe


# Every pairing of language, kind of device and LLVM that Debian's packages can link, and then
# the emulator's other processors.
TARGETS = [
    Target("openmp", "cpu", 19), Target("openmp", "cpu", 22),
    Target("hip", "gfx90a", 19), Target("hip", "gfx90a", 22),
    Target("cuda", "sm_80", 19), Target("cuda", "sm_80", 22),
    Target("openmp", "gfx90a", 19), Target("openmp", "sm_80", 19),
    Target("hip", "gfx90a", 19, new_driver=False), Target("hip", "gfx90a", 22, new_driver=False),
    Target("hip", "gfx942", 19, new_driver=False), Target("hip", "gfx942", 22),
    Target("hip", "gfx1100", 19), Target("hip", "gfx1100", 22, new_driver=False),
    Target("openmp", "gfx1100", 19),
]
