"""Device code that reaches a link other than in an object of the program's own."""

import subprocess

from harness.toolchain import llvm_tool

ANSWER_CALLER = {"main.cu": """\
#include "bare.h"
extern "C" __device__ int answer();
__global__ void ask(int *out) { *out = answer(); }
int main() {}
"""}


def archive(path, members, thin=False):
    path.unlink(missing_ok=True)
    subprocess.run(["ar", "rcsT" if thin else "rcs", path, *members], check=True)
    return path


def compile_answer_for_amdgpu(llvm, output, value, *flags):
    subprocess.run([llvm_tool(llvm, "clang"), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-O2",
                    "-nogpulib", *flags, "-c", "-xc", "-", "-o", output],
                   input=f"int answer(void) {{ return {value}; }}", text=True, check=True)
    return output
