import pytest

from tests.support.marked import expect

PRELUDE = """
#define N 256
#define BYTES (N * sizeof(float))
const size_t kSize = N * sizeof(float);
struct Cell { float mass; float* next; };
__constant__ float table[16];
__global__ void twice(float* v, int n) { int i = threadIdx.x; if (i < n) v[i] *= 2; }
template <class T> T* device_new(int n) { T* p; cudaMalloc(&p, n * sizeof(float)); return p; }
"""

BODIES = {
    "a count in a copy": """
        cudaMalloc(&d, n * sizeof(float));
        cudaMemcpy(d, given, n, cudaMemcpyHostToDevice);  // BAD
        cudaMemsetAsync(d, 0, n, 0);  // BAD
        cudaMemcpy(d, given, sizeof(float) * n, cudaMemcpyHostToDevice);
        cudaMemcpy(d, given, n * 4, cudaMemcpyHostToDevice);
        cudaMemset(d, 0, size);
        cudaMemcpy(given, v.data(), v.size(), cudaMemcpyHostToDevice);  // BAD
        cudaMemcpy(given, v.data(), v.size() * 4, cudaMemcpyHostToDevice);
        cudaMemcpyToSymbol(table, given, 16);  // BAD
        cudaMemcpyToSymbol(table, given, 64);""",
    "a count of constants and products": """
        float h[N], *e = new float[n * size];
        cudaMalloc(&d, BYTES);
        cudaMemcpy(d, h, N, cudaMemcpyHostToDevice);  // BAD
        cudaMemcpy(given, e, size * n, cudaMemcpyHostToDevice);  // BAD
        cudaMemcpy(d, h, kSize, cudaMemcpyHostToDevice);
        cudaMemcpy(d, h, kSize / 4, cudaMemcpyHostToDevice);
        cudaMemset(device_new<float>(n), 0, size);""",
    "a count in an allocation": """
        float *a, *b, *c, *e;
        cudaMalloc(&a, n);  // BAD
        cudaMemcpy(a, given, n * sizeof(float), cudaMemcpyHostToDevice);
        cudaMalloc((void**)&b, n);  // BAD
        twice<<<1, 32>>>(b, n);
        cudaMallocManaged(&c, n);  // BAD
        for (int i = 0; i < n; i++) c[i] = 0;
        cudaMallocHost(&e, v.size());  // BAD
        cudaMalloc(&d, size);
        cudaMemcpy(d, given, size, cudaMemcpyHostToDevice);
        twice<<<1, 32>>>(d, size / 4);""",
    "buffers of bytes": """
        std::vector<char> text(n);
        unsigned char* image;
        void* raw;
        cudaMalloc(&image, n);
        cudaMalloc(&raw, v.size());
        cudaMemcpy(given, text.data(), text.size(), cudaMemcpyHostToDevice);
        cudaMemset(image, 0, n);""",
    "the size of a pointer": """
        cudaMalloc(&d, n * sizeof(d));  // BAD
        cudaMemcpy(d, given, sizeof(given), cudaMemcpyHostToDevice);  // BAD
        cudaMemset(given, 0, n * sizeof(float*));  // BAD
        cudaMemcpy(d, v.data(), sizeof(v), cudaMemcpyHostToDevice);  // BAD
        Cell* cell;
        cudaMalloc(&cell, sizeof(cell));  // BAD
        size_t bytes = sizeof(d) * n;
        cudaMemset(d, 0, bytes);  // BAD""",
    "bytes that happen to be as many as an array's elements": """
        float whole[16], four[4];
        cudaMalloc(&d, n * sizeof(float));
        cudaMemcpy(d, whole, 16, cudaMemcpyHostToDevice);  // BAD
        cudaMemcpy(d, &whole[8], 16, cudaMemcpyHostToDevice);
        cudaMemcpyFromSymbol(four, table, 16);""",
    "a pointer that is as large as an element": """
        double *one, *many, h = 0;
        cudaMalloc(&one, sizeof(one));
        cudaMalloc(&many, n * sizeof(double*));
        cudaMemcpy(one, &h, sizeof(one), cudaMemcpyHostToDevice);
        cudaMemset(many, 0, sizeof(many));  // BAD""",
    "pointers that are meant": """
        float **rows, h[4];
        Cell* cell;
        void* raw;
        cudaMalloc(&rows, n * sizeof(float*));
        cudaMalloc(&rows, sizeof(float**));
        cudaMalloc(&cell, sizeof(*cell));
        cudaMemcpy(rows, &d, sizeof(d), cudaMemcpyHostToDevice);
        cudaMemcpy(&cell->next, &d, sizeof(d), cudaMemcpyHostToDevice);
        cudaMemcpy(raw, &raw, sizeof(raw), cudaMemcpyHostToDevice);
        cudaMemcpy(given, h, sizeof(h), cudaMemcpyHostToDevice);""",
    "more than was allocated": """
        size_t bytes = n * sizeof(float);
        cudaMalloc(&d, bytes);
        cudaMemset(d, 0, n * sizeof(double));  // BAD
        cudaMemset(d, 0, 2 * bytes);  // BAD
        cudaMemset(d, 0, (n + 1) * sizeof(float));  // BAD
        cudaMemset(d + 1, 0, bytes);  // BAD
        cudaMemset(d + 1, 0, (n - 1) * sizeof(float));
        cudaMemset(d, 0, 400);
        float one, h[8];
        std::vector<float> w(8), grown(1);
        grown.resize(8);
        cudaMemcpy(&one, d, sizeof(double), cudaMemcpyDeviceToHost);  // BAD
        cudaMemcpy(given, h, 9 * sizeof(float), cudaMemcpyHostToDevice);  // BAD
        cudaMemcpy(given, w.data(), 9 * sizeof(float), cudaMemcpyHostToDevice);  // BAD
        cudaMemcpy(given, grown.data(), 8 * sizeof(float), cudaMemcpyHostToDevice);
        cudaMemcpyToSymbol(table, given, 17 * sizeof(float));  // BAD
        cudaMemset(device_new<float>(8), 0, 9 * sizeof(float));  // BAD
        n /= 2;
        cudaMemset(d, 0, 2 * n * sizeof(float));""",
    "part of a struct, and an allocation on one path": """
        Cell cell;
        cudaMemcpy(&cell.mass, given, sizeof(Cell), cudaMemcpyDeviceToHost);
        if (n) cudaMalloc(&d, 4 * sizeof(float)); else cudaMalloc(&d, 8 * sizeof(float));
        cudaMemset(d, 0, 8 * sizeof(float));
        if (0) cudaMemset(d, 0, 9 * sizeof(float));""",
    "the size of another type": """
        double *a, *b, *c, h[8];
        cudaMalloc(&a, n * sizeof(double));
        cudaMemset(a, 0, n * sizeof(float));  // BAD
        cudaMemcpy(h, a, 8 * sizeof(int), cudaMemcpyDeviceToHost);  // BAD
        cudaMemset(a, 0, 2 * n * sizeof(float));
        cudaMemset(a, 0, n * sizeof(long long));
        cudaMemcpy(a, given, n * sizeof(float), cudaMemcpyHostToDevice);
        cudaMallocManaged(&b, n * sizeof(float));  // BAD
        for (int i = 0; i < n; i++) b[i] = 0;
        cudaMalloc(&c, size * sizeof(float));
        cudaMalloc(&d, n * sizeof(short));  // BAD
        twice<<<1, 32>>>(d, n);""",
    "floating-point fills": """
        float value = given[0];
        cudaMemset(d, 1.0f, size);  // BAD
        cudaMemset(d, -2.5, size);  // BAD
        cudaMemsetAsync(d, value, size, 0);  // BAD
        cudaMemset(d, FLT_MAX, size);  // BAD
        cudaMemset(d, 0.0f, size);
        cudaMemset(d, 0xfe, size);
        cudaMemset(d, (int)value, size);""",
}


@pytest.mark.parametrize("name", BODIES)
def test_sizes(name):
    body = BODIES[name].replace("// BAD", "// expect: byte-count")
    head = "void run(int n, size_t size, float* given, const std::vector<float>& v)"
    expect(f"{PRELUDE}{head} {{\nfloat* d;{body}\n}}", "byte-count")


def test_an_overrun_gives_both_numbers_and_the_allocation():
    text = "void run() {\nint* d;\ncudaMalloc(&d, 40);\ncudaMemset(d, 0, 44);  // expect: byte-count\n}"
    [finding] = expect(text, "byte-count")
    assert "44 bytes of 40" in finding.message
    assert [text[note.start : note.end] for note in finding.related] == ["cudaMalloc(&d, 40)"]


def test_templates_are_meant_for_wide_elements_too():
    text = """
        template <class T> void upload(const std::vector<T>& v, T* d, int n, size_t bytes) {
          cudaMemcpy(d, v.data(), v.size(), cudaMemcpyHostToDevice);  // expect: byte-count
          cudaMalloc(&d, n * sizeof(T));
          cudaMemset(d, 0, n);  // expect: byte-count
          cudaMemset(d, 0, bytes);
        }"""
    assert [finding.fixes[0].edits[0].text for finding in expect(text, "byte-count")] == [
        "v.size() * sizeof(T)",
        "n * sizeof(T)",
    ]


def test_unseen_types_are_compared_only_with_themselves():
    text = """
        template <class T, class U> void clear(int n) {
          T* d;
          cudaMalloc(&d, n * sizeof(T));
          cudaMemset(d, 0, 2 * n * sizeof(U));
          cudaMemset(d, 0, 2 * n * sizeof(T));  // expect: byte-count
        }"""
    expect(text, "byte-count")


def test_a_size_in_bytes_that_doubles_may_meet_a_count_by_chance():
    expect(
        """
        void run() {
          const int sizes[] = {256, 512, 1024};
          float *h, *d;
          cudaMallocHost(&h, 256 * sizeof(float));
          cudaMalloc(&d, 1024);
          for (int i = 0; i < 3; ++i) cudaMemcpy(d, h, sizes[i], cudaMemcpyHostToDevice);
        }""",
        "byte-count",
    )
