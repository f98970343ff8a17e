# For a GPU, try: make OFFLOAD=--offload-arch=gfx90a
OFFLOAD = -fopenmp-targets=x86_64-pc-linux-gnu
CXX = clang++-19
CXXFLAGS = -O3 -fopenmp -foffload-lto $(OFFLOAD)

integrals: cubes.o lines.o main.o squares.o
	$(CXX) $(CXXFLAGS) -fuse-ld=lld $^ -o $@
