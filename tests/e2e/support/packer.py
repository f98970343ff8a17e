"""Builds device code by hand, for targets and input forms that no driver flag gives."""

import subprocess
from collections import namedtuple

from harness.toolchain import CPU, llvm_tool

Target = namedtuple("Target", "triple arch")
GFX90A = Target("amdgcn-amd-amdhsa", "gfx90a")
SM_80 = Target("nvptx64-nvidia-cuda", "sm_80")
X86_64 = Target(CPU, "")

VALUE = 4242
ASK = "int answer(void);\nKERNEL void ask(int *out) { *out = answer(); }\n"
ANSWER = f"int answer(void) {{ return {VALUE}; }}\n"
LOADER_OUTPUT = f"answer {VALUE}\nunregistered 1\n"

# A call that optimisation removes by inlining, and in no other way.
SCALE_CALLER = "int scale(int);\nKERNEL void ask(int *out) { *out = scale(*out); }\n"
SCALE = f"int scale(int x) {{ return x * {VALUE}; }}\n"
NEVER_INLINE = "-inline-threshold=-100000"


def amdgpu(arch):
    return GFX90A._replace(arch=arch)


def kernel(name):
    return f"KERNEL void {name}(int *out) {{ *out = 1; }}\n"


def offload_entry(llvm, suffix=""):
    """Host source that puts a dummy entry in the table of kernels and variables."""
    section = "omp_offloading_entries" if llvm == 19 else "llvm_offload_entries"
    return (f'__attribute__((section("{section}{suffix}"), used))\n'
            "static const char entry[56] = {1};\n")


def _target_flags(target):
    if target.triple.startswith("amdgcn"):
        return ['-DKERNEL=__attribute__((amdgpu_kernel, visibility("protected")))', "-nogpulib",
                f"-mcpu={target.arch}"]
    if target.triple.startswith("nvptx"):
        return ["-DKERNEL=__attribute__((nvptx_kernel))", "-Wno-unknown-cuda-version",
                f"-march={target.arch}"]
    if target.triple.startswith("spirv"):
        return ["-DKERNEL=kernel", "-xcl", "-cl-std=CL1.2", "-cl-no-stdinc"]
    return ["-DKERNEL=", "-fPIC"]


class Packer:
    def __init__(self, llvm, directory):
        self.llvm = llvm
        self.directory = directory

    def code(self, name, source, target=GFX90A, flags=(), native=False):
        """A bare bitcode file, or with `native` an object, for the device."""
        return self._compile(f"{name}.{'elf' if native else 'bc'}", source, target.triple, "-O2",
                             *_target_flags(target), *([] if native else ["-emit-llvm"]), *flags)

    def container(self, code, target=GFX90A, kind="openmp"):
        path = code.with_suffix(".container")
        arch = f",arch={target.arch}" if target.arch else ""
        subprocess.run([llvm_tool(self.llvm, "clang-offload-packager"), "-o", path,
                        f"--image=file={code},triple={target.triple}{arch},kind={kind}"],
                       check=True, capture_output=True)
        return path

    def carrier(self, container, host_source="", host=CPU):
        return self._compile(f"{container.stem}.o", host_source, host,
                             "-Xclang", f"-fembed-offload-object={container}")

    def host_object(self, name, source, host=CPU):
        return self._compile(f"{name}.o", source, host)

    def __call__(self, name, source, target=GFX90A, kind="openmp", host_source="", host=CPU,
                 **options):
        """A host object that carries `source` as device code."""
        code = self.code(name, source, target, **options)
        return self.carrier(self.container(code, target, kind), host_source, host)

    def _compile(self, name, source, triple, *flags):
        path = self.directory / name
        subprocess.run([llvm_tool(self.llvm, "clang"), f"--target={triple}", "-xc", *flags, "-c",
                        "-", "-o", path], input=source, text=True, check=True)
        return path
