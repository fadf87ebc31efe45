import pytest

from tests.support.marked import expect

RULE = "data-race"
LAST_BLOCK = """
    __global__ void total(const float* v, float* parts, int* done, float* out) {
      __shared__ bool is_last;
      parts[blockIdx.x * 64 + threadIdx.x] = v[blockIdx.x * 64 + threadIdx.x];
      __threadfence();
      %s
      if (threadIdx.x == 0) is_last = atomicAdd(done, 1) == gridDim.x - 1;  %s
      __syncthreads();
      if (is_last) for (int b = 0; b < gridDim.x; ++b) out[threadIdx.x] += parts[b * 64 + threadIdx.x];
    }
    void run(const float* v, float* parts, int* done, float* out) { total<<<8, 64>>>(v, parts, done, out); }
"""
FLAG = """
    __global__ void check(const float* v, volatile int* bad) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      %s
      __syncthreads();
      if (v[i] < 0) *bad = 1;  %s
    }
    void run(const float* v, int* bad) { check<<<8, 64>>>(v, bad); }
"""


def test_a_fence_does_not_wait_for_the_other_threads():
    expect(LAST_BLOCK % ("", "// expect: data-race"), RULE)
    expect(LAST_BLOCK % ("__syncthreads();", ""), RULE)


def test_one_block_may_clear_the_flag_that_another_has_raised():
    expect(FLAG % ("if (i == 0) *bad = 0;", "// expect: data-race"), RULE)
    expect(FLAG % ("", ""), RULE)


def test_a_running_maximum_is_an_update():
    source = """
        __global__ void most(const int* v, int* out) { if (v[threadIdx.x] > 0) %s; }  %s
        void run(const int* v, int* out) { most<<<1, 64>>>(v, out); }
    """
    expect(source % ("*out = max(*out, v[threadIdx.x])", "// expect: data-race"), RULE)
    expect(source % ("atomicMax(out, v[threadIdx.x])", ""), RULE)


def test_a_mode_is_no_size():
    expect(
        """
        __constant__ float table[2];
        __global__ void pick(float* v, int mode) { v[threadIdx.x] = table[mode]; }
        __global__ void scale(float* v, int n, int mode) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          switch (mode) {
            case 1: v[i] *= 2; break;  // expect: out-of-bounds
            default: assert(false);
          }
        }
        void run(float* v, int n, int mode) {
          pick<<<1, 32>>>(v, mode);
          scale<<<(n + 255) / 256, 256>>>(v, n, mode);
        }
        """,
        "out-of-bounds",
    )


def test_a_table_that_every_block_reads_has_no_tail():
    expect(
        """
        __global__ void look_up(float* v, const float* table, int n) {
          const float mine = table[threadIdx.x];
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          v[min(i, n - 1)] = mine;
        }
        void run(float* v, const float* table, int n) { look_up<<<(n + 255) / 256, 256>>>(v, table, n); }
        """,
        "out-of-bounds",
    )


def test_a_shuffle_in_assembly_orders_a_warp():
    source = """
        __global__ void k(float* v) {
          __shared__ float s[32];
          s[threadIdx.x] = v[threadIdx.x];
          asm volatile("%s");
          v[threadIdx.x] = s[threadIdx.x ^ 1];  %s
        }
        void run(float* v) { k<<<1, 32>>>(v); }
    """
    expect(source % ("shfl.sync.bfly.b32 r0, r1, 1, 31, -1;", ""), "missing-warp-sync")
    expect(source % ("add.f32 r0, r1, r2;", "// expect: missing-warp-sync"), "missing-warp-sync")


def test_setting_the_same_bits_loses_nothing():
    source = "__global__ void k(int* v) { *v |= %s; }  %s\nvoid run(int* v) { k<<<1, 64>>>(v); }"
    expect(source % ("4", ""), RULE)
    expect(source % ("1 << threadIdx.x % 31", "// expect: data-race"), RULE)


def test_a_test_against_an_input_is_the_kernel_s_contract():
    expect(
        """
        struct Params { int count; };
        Params unseen();
        __global__ void k(float* v, Params p) {
          __shared__ float s[16];
          for (int i = threadIdx.x; i < p.count / 4; i += blockDim.x) s[i] = v[i];
        }
        void run(float* v) { k<<<1, 256>>>(v, unseen()); }
        """,
        "out-of-bounds",
    )


TWO_REDUCTIONS = """
    __global__ void moments(const float* x, float* out) {
      using Reduce = cub::BlockReduce<float, %d>;
      __shared__ typename Reduce::TempStorage one, other;
      const float v = x[threadIdx.x];
      const float sum = Reduce(one).Sum(v);
      %s
      if (threadIdx.x == 0) { out[0] = sum; out[1] = squares; }
    }
    void run(const float* x, float* out) { moments<<<1, %d>>>(x, out); }
"""


def test_a_reduction_needs_a_barrier_before_its_storage_is_used_again():
    again = "const float squares = Reduce(one).Reduce(v * v, cub::Max());"
    expect(TWO_REDUCTIONS % (128, f"{again}  // expect: missing-barrier", 128), "missing-barrier")
    expect(TWO_REDUCTIONS % (128, f"__syncthreads(); {again}", 128), "missing-barrier")
    expect(TWO_REDUCTIONS % (128, again.replace("(one)", "(other)"), 128), "missing-barrier")
    expect(TWO_REDUCTIONS % (32, again, 32), "missing-barrier")


FRAGMENTS = """
    using namespace nvcuda;
    __global__ void product(const half* x, float* out) {
      __shared__ half tiles[4][256];
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
      const int warp = threadIdx.x / 32;
      for (int i = threadIdx.x %% 32; i < 256; i += 32) tiles[warp][i] = x[warp * 256 + i];
      %s
    }
    void run(const half* x, float* out) { product<<<1, 128>>>(x, out); }
"""


def test_a_fragment_is_loaded_from_what_another_warp_writes():
    load = "wmma::load_matrix_sync(a, tiles[%s], 16);"
    expect(FRAGMENTS % (load % "3 - warp" + "  // expect: missing-barrier"), "missing-barrier")
    expect(FRAGMENTS % ("__syncthreads(); " + load % "3 - warp"), "missing-barrier")
    expect(FRAGMENTS % (load % "warp"), "missing-barrier")


def test_a_launch_in_a_dispatch_macro_that_cannot_be_seen_is_run():
    expect(
        """
        template <class T> __global__ void count(int* total) {
          if (threadIdx.x == 0) *total += 1;  // expect: data-race
        }
        void run(at::Tensor x, int* total) {
          DISPATCH_FLOAT_AND_HALF(x.scalar_type(), 0, "count", count<scalar_t_0><<<8, 32, 0, 0>>>(total););
        }
        """,
        "data-race",
    )


def test_an_index_may_rest_on_a_branch_that_no_sample_takes():
    others = """
        __global__ void gather(int* out, int rank) {
          int peers[%d], skipped = 0;
          for (int i = 0; i < 4; ++i) {
            if (i == rank) { ++skipped; continue; }
            peers[i - skipped] = i;  %s
          }
          out[threadIdx.x] = peers[0];
        }
        void run(int* out, int rank) { gather<<<1, 32>>>(out, rank); }
    """
    expect(others % (3, ""), "out-of-bounds")
    expect(others % (2, "// expect: out-of-bounds"), "out-of-bounds")


def test_a_grid_for_one_more_item_goes_with_an_inclusive_test():
    offsets = """
        __global__ void scale(int* offsets, int n) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i <= n) offsets[i] = 2 * i;  %s
        }
        void run(int* offsets, int n) { scale<<<(n + %d) / 128, 128>>>(offsets, n); }
    """
    expect(offsets % ("", 128), "out-of-bounds")
    expect(offsets % ("// expect: out-of-bounds", 127), "out-of-bounds")


def test_a_loop_of_warps_over_the_rows_guards_them():
    expect(
        """
        __global__ void fill(float* out, int rows, int columns) {
          int warps = gridDim.x * blockDim.x / 32, warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
          for (int i = threadIdx.x % 32; i < columns; i += 32)
            for (int j = warp; j < rows; j += warps) out[j * columns + i] = 1;
        }
        void run(float* out, int rows, int columns) { fill<<<(rows + 255) / 256, 256>>>(out, rows, columns); }
        """,
        "out-of-bounds",
    )


def test_warps_may_work_one_value_out_in_two_ways():
    expect(
        """
        __global__ void walk(const int* lengths, int* out) {
          int at = 0;
          while (at < lengths[0]) {
            int first = lengths[1], second = lengths[2];
            __syncthreads();
            if (threadIdx.x < 32) {
              if (first > 0) at += first;
              if (second > 0) at += second;
            } else {
              at += first + second;
            }
          }
          out[threadIdx.x] = at;
        }
        void run(const int* lengths, int* out) { walk<<<1, 128>>>(lengths, out); }
        """,
        "divergent-barrier",
    )


def test_a_functional_cast_to_an_open_type_keeps_the_number():
    rounds = """
        template <typename Index>
        __global__ void count(int* out) {
          auto threads = Index(blockDim.x);
          for (auto i = threadIdx.x + threads * blockIdx.x; i < %s * threads; i += threads) {
            __syncthreads();
            out[i] = 1;
          }
        }
        template <typename Index> void run(int* out) { count<Index><<<1, 128>>>(out); }
    """
    expect(rounds % 4, "divergent-barrier")


def test_the_rows_of_a_tile_of_an_open_type_lie_apart():
    transpose = """
        template <typename T>
        __global__ void transpose(T* v) {
          __shared__ T tile[16][%s];
          tile[threadIdx.y][threadIdx.x] = v[threadIdx.y * 16 + threadIdx.x];
          %s
          v[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  %s
        }
        template <typename T> void run(T* v) { transpose<T><<<1, dim3(16, 16)>>>(v); }
    """
    rules = "data-race,missing-barrier"
    expect(transpose % (17, "__syncthreads();", ""), rules)
    expect(transpose % ("UNSEEN", "__syncthreads();", ""), rules)
    expect(transpose % (17, "", "// expect: missing-barrier"), rules)


def test_a_loop_guards_rows_that_several_threads_share():
    source = """
        __global__ void count(const int* lengths, int* total, int a, int b, int c, int rows) {
          int row = blockIdx.x * blockDim.x / 4 + threadIdx.x / 4;
          while (row < rows) {
            atomicAdd(total, lengths[row] + a + b + c);
            row += blockDim.x * gridDim.x / 4;
          }
        }
        void run(const int* lengths, int* total, int a, int b, int c, int rows) {
          count<<<(rows + 127) / 128, 128>>>(lengths, total, a, b, c, rows);
        }
    """
    expect(source, "out-of-bounds")


def test_memory_that_is_laid_out_by_the_number_of_blocks_has_no_tail():
    source = """
        __global__ void clear(int* parts, int stride) {
          for (int layer = 0; layer < 2; ++layer) parts[(layer * stride + blockIdx.x) * 32 + threadIdx.x] = 0;  %s
        }
        void run(int* parts, int n, int other) {
          const int blocks = (n + 31) / 32;
          clear<<<blocks, 32>>>(parts, %s);
        }
    """
    expect(source % ("", "blocks"), "out-of-bounds")
    expect(source % ("// expect: out-of-bounds", "other"), "out-of-bounds")


def test_a_table_of_a_fixed_size_is_a_limit_on_the_input():
    source = """
        __constant__ float weights[200];
        __global__ void weigh(float* out) { out[blockIdx.x] = weights[blockIdx.x]; }  %s
        void run(float* out, int count) { weigh<<<%s, 1>>>(out); }
    """
    expect(source % ("", "count"), "out-of-bounds")
    expect(source % ("// expect: out-of-bounds", "201"), "out-of-bounds")


def test_a_volatile_parameter_marks_code_that_is_written_for_warps():
    source = """
        __device__ float neighbour(volatile float* s, float own) {
          s[threadIdx.x] = own;
          return s[threadIdx.x ^ 1];  // expect: missing-warp-sync
        }
        __global__ void swap(float* v) {
          __shared__ float s[128];
          v[threadIdx.x] = neighbour(s, v[threadIdx.x]);
        }
        void run(float* v) { swap<<<1, 128>>>(v); }
    """
    expect(source, "missing-barrier,missing-warp-sync")


def test_a_method_outside_its_class_knows_the_types_of_the_members():
    source = """
        namespace fluid {
        struct Solver { Solver(); void clear(float* v); int cells; };
        __global__ void zero(float* v) { v[blockIdx.x] = 0; v[0] = blockIdx.x; }  // expect: data-race
        void Solver::clear(float* v) { zero<<<cells, 1>>>(v); }
        }
    """
    (finding,) = expect(source, "data-race")
    assert "block 1 " in finding.message


def test_storage_of_an_unseen_type_may_have_any_size():
    source = """
        struct Moments { double mean, spread, count; };
        __device__ void share(Moments own, Moments* all) { if (threadIdx.x % 32 == 0) all[threadIdx.x / 32] = own; }
        __global__ void keep(const Moments* v) {
          __shared__ Storage room[32];
          share(v[threadIdx.x], reinterpret_cast<Moments*>(room));
        }
        void run(const Moments* v) { keep<<<1, 256>>>(v); }
    """
    expect(source, "out-of-bounds")


def test_a_comparison_with_a_floating_point_number_is_no_test_of_an_index():
    source = """
        __global__ void scale(float* v) {
          float factors[4], least = 0.5f;
          if (least <= 1) factors[threadIdx.x] = *v;  // expect: out-of-bounds
        }
        void run(float* v) { scale<<<1, 8>>>(v); }
    """
    expect(source, "out-of-bounds")


@pytest.mark.parametrize(
    ("end", "marker"),
    [
        ("(*n + 63) / 64 * 64", ""),
        ("(*n + 63) & ~63", ""),
        ("round_up(*n, 64)", ""),
        ("*n + 63", "// expect: divergent-barrier"),
    ],
)
def test_a_bound_from_memory_may_be_rounded_to_whole_blocks(end, marker):
    source = f"""
        __device__ int round_up(int n, int unit) {{ return n + unit - 1 - (n + unit - 1) % unit; }}
        __global__ void walk(const int* n, int* out) {{
          const int end = {end};
          for (int i = threadIdx.x; i < end; i += 64) {{ __syncthreads(); }}  {marker}
          out[threadIdx.x] = 1;
        }}
        void run(const int* n, int* out) {{ walk<<<1, 64>>>(n, out); }}
    """
    expect(source, "divergent-barrier")


@pytest.mark.parametrize(("wanted", "marker"), [("round", ""), ("7", "// expect: data-race")])
def test_threads_may_take_turns_by_the_counter_of_a_loop(wanted, marker):
    source = f"""
        __global__ void keep(const int* ranks, int* kept) {{
          for (int round = 0; round < 64; ++round) {{
            if (ranks[threadIdx.x] == {wanted}) *kept += 1;  {marker}
            __syncthreads();
          }}
        }}
        void run(const int* ranks, int* kept) {{ keep<<<1, 64>>>(ranks, kept); }}
    """
    expect(source, RULE)


def test_a_sample_does_not_overflow_the_bytes_of_an_allocation():
    source = """
        __global__ void clear(double* v, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) v[i] = 0; }
        int main(int argc, char** argv) {
          const int n = atoi(argv[1]) * atoi(argv[2]) * atoi(argv[3]), bytes = n * sizeof(double);
          double* v;
          cudaMalloc(&v, bytes);
          clear<<<(n + 255) / 256, 256>>>(v, n);
        }
    """
    expect(source, "out-of-bounds")


def test_threads_of_two_warps_are_not_told_to_wait_for_their_own():
    source = """
        __global__ void pass(int* v) {
          __shared__ volatile int s;
          if (threadIdx.x == 63) v[0] = s;
          if (threadIdx.x == 0) s = v[1];
        }
        void run(int* v) { pass<<<1, 64>>>(v); }
    """
    expect(source, "missing-warp-sync")


def test_an_offset_from_the_input_may_always_lie_within_the_size():
    source = """
        __global__ void level(int* order, int first, int a, int b) { order[first + blockIdx.x] = a + b; }
        void run(int first, int last, int n, int a, int b) {
          int* order;
          cudaMalloc(&order, n * sizeof(int));
          if (last - first > 896) level<<<last - first, 64>>>(order, first, a, b);
        }
    """
    expect(source, "out-of-bounds")


@pytest.mark.parametrize("index", ["(((j) * (ld)) + (i))", "(j*(ld))+i", "(j * (ld * 1)) + i", "(j & (31)) * ld + i"])
def test_a_product_in_parentheses_is_no_cast(index):
    source = f"""
        #define AT(i, j, ld) {index}
        __global__ void fill(int* v, int rows) {{
          const int row = threadIdx.x, column = threadIdx.y;
          v[AT(row, column, rows)] = column;  %s
        }}
        void run(int* v) {{ fill<<<1, dim3(32, 32)>>>(v, %s); }}
    """
    expect(source % ("", 32), RULE)
    expect(source % ("// expect: data-race", 31), RULE)


def test_a_mode_may_belong_to_other_instances_of_a_template():
    source = """
        template <int Rank>
        __global__ void sum(int* v, int axis) {
          int extents[Rank] = {};
          if (axis == 2) v[threadIdx.x] = extents[2];
        }
        void run(int* v, int axis) { sum<1><<<1, 32>>>(v, axis); }
    """
    expect(source, "out-of-bounds")
