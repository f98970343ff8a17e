"""Generates programs that instantiate sort, scan and reduce from rocPRIM or CUB.

Each element type has a file, which also holds one kernel of the program's own: the one to edit.
"""

from dataclasses import dataclass
from typing import Mapping

TYPES = ["int", "float", "double", "unsigned long long", "short", "unsigned char", "unsigned",
         "long long", "unsigned short", "signed char"]

ROCPRIM_HEADER = """\
#include <hip/hip_runtime.h>
// rocPRIM includes half-precision code that calls these two, which the headers leave undeclared.
#define __llvm_amdgcn_rcp_f16(x) __builtin_amdgcn_rcph(x)
#define __llvm_amdgcn_rcp_2f16(x) __halves2half2(hrcp(__low2half(x)), hrcp(__high2half(x)))
#include <rocprim/rocprim.hpp>

__device__ inline unsigned item_index(int item) {
    return (blockIdx.x * 256 + threadIdx.x) * 4 + item;
}
"""

ROCPRIM_FILE = """\
#include "tiles.h"

using T = {type};

__global__ void __launch_bounds__(256) rank_tiles_{index}(T *data) {{
    const int gain = {gain};
    T items[4];
    for (int i = 0; i < 4; i++)
        items[i] = data[item_index(i)];
    rocprim::block_radix_sort<T, 256, 4>().sort(items);
    rocprim::block_scan<T, 256>().inclusive_scan(items, items);
    for (int i = 0; i < 4; i++)
        data[blockIdx.x * gain + threadIdx.x * 4 + i] = items[i];
}}

void process_{index}(void *scratch, size_t bytes, void *input, void *output, int *values, int n) {{
    T *in = static_cast<T *>(input), *out = static_cast<T *>(output);
    (void)rocprim::radix_sort_pairs(scratch, bytes, in, out, values, values + n, n);
    (void)rocprim::inclusive_scan(scratch, bytes, in, out, n, rocprim::plus<T>());
    (void)rocprim::reduce(scratch, bytes, in, out, n, rocprim::maximum<T>());
    rank_tiles_{index}<<<n / 1024, 256>>>(out);
}}
"""

CUB_FILE = """\
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

using T = {type};

__global__ void __launch_bounds__(256) rank_tiles_{index}(T *data) {{
    const int gain = {gain};
    T items[4];
    for (int i = 0; i < 4; i++)
        items[i] = data[(blockIdx.x * 256 + threadIdx.x) * 4 + i];
    cub::BlockRadixSort<T, 256, 4>().Sort(items);
    cub::BlockScan<T, 256>().InclusiveSum(items, items);
    for (int i = 0; i < 4; i++)
        data[blockIdx.x * gain + threadIdx.x * 4 + i] = items[i];
}}

void process_{index}(void *scratch, size_t bytes, void *input, void *output, int *values, int n) {{
    T *in = static_cast<T *>(input), *out = static_cast<T *>(output);
    cub::DeviceRadixSort::SortPairs(scratch, bytes, in, out, values, values + n, n);
    cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, in, out, n, 8, values, values + 1);
    cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, n);
    cub::DeviceReduce::Max(scratch, bytes, in, out, n);
    rank_tiles_{index}<<<n / 1024, 256>>>(out);
}}
"""


@dataclass(frozen=True)
class Library:
    suffix: str
    template: str
    headers: Mapping[str, str]


ROCPRIM = Library(".hip", ROCPRIM_FILE, {"tiles.h": ROCPRIM_HEADER})
CUB = Library(".cu", CUB_FILE, {})


def generate(library: Library, types: int, gains: Mapping[int, int]) -> dict[str, str]:
    """The sources, by file name. `gains` overrides the gain of the kernels that it numbers."""
    sources = {f"type_{index}{library.suffix}":
               library.template.format(type=TYPES[index % len(TYPES)], index=index,
                                       gain=1024 + gains.get(index, 1))
               for index in range(types)}
    return {**library.headers, **sources, "main" + library.suffix: "int main() {}\n"}
