"""Generates HIP programs in which nearly all the code is shared, so that cutting gains nothing."""

import random
from typing import Mapping

PRELUDE = "#include <hip/hip_runtime.h>\n"
MAIN = {"main.hip": "int main() {}\n"}


def _steps(seed: int, count: int) -> str:
    rng = random.Random(seed)
    return "".join(f"    if (x > {rng.random():.4f}f)\n"
                   f"        data[{rng.randrange(999)}] = x = x * data[{rng.randrange(999)}] + 1;\n"
                   for _ in range(count))


def shared_function(kernels: int, gains: Mapping[int, int]) -> dict[str, str]:
    """Small kernels over one large function that is never inlined."""
    text = (f"{PRELUDE}__device__ __attribute__((noinline)) float large(float *data, float x) {{\n"
            f"{_steps(0, 1500)}    return x;\n}}\n")
    for index in range(kernels):
        text += (f"__global__ void kernel_{index}(float *data) {{\n"
                 f"    data[threadIdx.x] = large(data, {index}.{gains.get(index, 1)}f);\n}}\n")
    return {"kernels.hip": text} | MAIN


def dispatcher(functions: int, gains: Mapping[int, int]) -> dict[str, str]:
    """One kernel that calls through a table, as RCCL's does."""
    names = [f"function_{index}" for index in range(functions)]
    text = PRELUDE + "".join(
        f"__device__ void {name}(float *data) {{\n"
        f"    float x = data[threadIdx.x] * {gains.get(index, 1)};\n{_steps(index, 20)}}}\n"
        for index, name in enumerate(names))
    text += (f"__device__ void (*table[])(float *) = {{{', '.join(names)}}};\n"
             "__global__ void dispatch(float *data, int which) { table[which](data); }\n")
    return {"kernels.hip": text} | MAIN
