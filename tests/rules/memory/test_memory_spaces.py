import re

import pytest

from tests.support.marked import Memory, expect

RULES = "host-access-to-device-memory,host-pointer-in-kernel,memcpy-direction,free-mismatch"
SHORT = {
    "ACCESS": "host-access-to-device-memory",
    "KERNEL": "host-pointer-in-kernel",
    "COPY": "memcpy-direction",
    "FREE": "free-mismatch",
}
PRELUDE = """
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) exit(1); } while (0)
struct Matrix { int width; float* cells; };
struct Cell { float mass; float at[3]; float* next; };
__global__ void twice(float* v) { v[threadIdx.x] *= 2; }
"""


def marked(text):
    return PRELUDE + re.sub(r"// ([A-Z]+)$", lambda found: f"// expect: {SHORT[found[1]]}", text, flags=re.M)


def check(text):
    return expect(marked(text), RULES)


def check_body(body, before=""):
    """In a function where `d` is device memory and `h` is host memory."""
    head = "float* h = (float*)malloc(n);\nfloat* d;\nCHECK(cudaMalloc((void**)&d, n));"
    return check(f"{before}\nvoid run(int n, bool flag, float* given) {{\n{head}\n{body}\n}}")


BODIES = {
    "reads and writes": """
        d[0] = 1;  // ACCESS
        *d += 1;  // ACCESS
        float x = *(d + n);  // ACCESS
        x = *(n + d);  // ACCESS
        printf("%f", d[1]);  // ACCESS
        if (d[2] > 0) x = 0;  // ACCESS
        std::cout << d[3];  // ACCESS
        ((int*)d)[0]++;  // ACCESS
        *reinterpret_cast<int*>(&d[4]) = 0;  // ACCESS
        h[0] = given[0];""",
    "addresses and sizes": """
        float* second = &d[1];
        size_t size = sizeof(d[0]) + sizeof *d;
        float& first = d[0];
        decltype(d[0]) same = h[0];
        if (d == nullptr || !d) printf("%p", d);
        h[second - d] = 0;
        twice<<<1, 1>>>(&*d);""",
    "the C library": """
        memset(d, 0, n);  // ACCESS
        memcpy(h, d, n);  // ACCESS
        std::memcpy(d + 1, h, n);  // ACCESS
        std::fill(d, d + n, 0);  // ACCESS
        std::copy(h, h + n, d);  // ACCESS
        thrust::fill(thrust::device, d, d + n, 0);
        float* copy;
        memcpy(&copy, &d, sizeof d);
        memset(h, 0, n);""",
    "aliases": """
        auto a = d;
        const float* b = flag ? a : d + 1;
        float x = b[0];  // ACCESS
        a++;
        a += 2;
        a[0] = 0;  // ACCESS
        a = h;
        a[0] = 0;
        float* c{d};
        c[0] = 0;  // ACCESS
        float& first = d[0];
        twice<<<1, 1>>>(&first);
        first = 0;  // ACCESS""",
    "paths that disagree": """
        float* p = h;
        if (flag) p = d;
        p[0] = 0;
        twice<<<1, 1>>>(p);
        (flag ? d : h)[0] = 0;
        float* q = given;
        if (flag) cudaMalloc(&q, n);
        q[0] = 0;
        free(q);""",
    "swaps in a loop": """
        float *a = d, *b;
        cudaMalloc(&b, n);
        for (int i = 0; i < n; i++) { float* t = a; a = b; b = t; }
        a[0] = 0;  // ACCESS
        float *c = d, *e = h;
        for (int i = 0; i < n; i++) { float* t = c; c = e; e = t; }
        c[0] = e[0];
        std::swap(d, h);
        d[0] = 0;
        h[0] = 0;  // ACCESS""",
    "changes out of sight": """
        float *a = d, *b = d, *c = d, *e = d;
        fetch(&a);
        float*& same = b;
        same = h;
        auto later = [&] { c = h; };
        later();
        REPOINT(e);
        union { float* one; float* other; } both;
        both.one = d;
        both.other = h;
        both.one[0] = 0;
        a[0] = b[0] + c[0] + e[0];""",
    "code that does not run here": """
        if (0) d[0] = 1;
        each([=] __device__ (int i) { d[i] = 0; });
        each([=] GPU_LAMBDA (int i) { d[i] = 0; });
        Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) { d[i] = 0; });
        auto peek = [&](int i) { return d[i]; };  // ACCESS""",
    "structs in device memory": """
        Cell* cell;
        cudaMalloc(&cell, sizeof(Cell));
        cell->mass = 1;  // ACCESS
        cell[1].at[2] = 1;  // ACCESS
        cudaMalloc(&cell->next, n);  // ACCESS
        cudaMemcpy(cell->next, h, n, cudaMemcpyHostToDevice);  // ACCESS
        cudaMemcpy(cell->at, h, 12, cudaMemcpyHostToDevice);
        cudaMemcpy(&cell->mass, h, 4, cudaMemcpyHostToDevice);
        auto rows = reinterpret_cast<float (*)[4]>(d);
        twice<<<1, 1>>>(rows[1]);
        rows[1][2] = 0;  // ACCESS""",
    "members": """
        Matrix on_device, on_host = {n, h};
        cudaMalloc(&on_device.cells, n);
        on_device.width = n;
        on_device.cells[0] = on_host.cells[0];  // ACCESS
        Matrix copy = on_device;
        free(copy.cells);  // FREE
        twice<<<1, 1>>>(on_host.cells);  // KERNEL
        Matrix* made = new Matrix;
        made->cells = d;
        made->width = 1;
        made->cells[0] = 0;  // ACCESS
        on_device = on_host;
        on_device.cells[0] = 0;""",
    "arrays of pointers": """
        float* all[2];
        for (int i = 0; i < 2; i++) cudaMalloc(&all[i], n);
        all[0][0] = 0;  // ACCESS
        twice<<<1, 1>>>(all[1]);
        float* mixed[2];
        mixed[0] = h;
        mixed[1] = d;
        mixed[0][0] = 0;""",
    "host memory in kernels": """
        float one, many[4], *fresh = new float[n];
        std::vector<float> vector(n);
        std::array<float, 4> array;
        auto owned = std::make_unique<float[]>(n);
        twice<<<1, 1>>>(h + 1);  // KERNEL
        twice<<<1, 1>>>(&one);  // KERNEL
        twice<<<1, 1>>>(many);  // KERNEL
        twice<<<1, 1>>>(fresh);  // KERNEL
        twice<<<1, 1>>>(vector.data());  // KERNEL
        twice<<<1, 1>>>(&vector[0]);  // KERNEL
        twice<<<1, 1>>>(array.data());  // KERNEL
        twice<<<1, 1>>>(owned.get());  // KERNEL
        void* arguments[] = {&h};
        cudaLaunchKernel((void*)twice, 1, 1, arguments, 0, 0);  // KERNEL""",
    "memory that both reach": """
        float *managed, *pinned, *mapped;
        cudaMallocManaged(&managed, n);
        cudaHostAlloc(&pinned, n, cudaHostAllocMapped);
        cudaHostGetDevicePointer(&mapped, pinned, 0);
        cudaHostRegister(h, n, 0);
        std::vector<float, Managed<float>> vector(n);
        twice<<<1, 1>>>(managed);
        twice<<<1, 1>>>(pinned);
        twice<<<1, 1>>>(mapped);
        twice<<<1, 1>>>(h);
        twice<<<1, 1>>>(vector.data());
        managed[0] = pinned[0];
        cudaMemcpy(managed, pinned, n, cudaMemcpyDeviceToHost);""",
    "thrust": """
        thrust::device_vector<float> on_device(n);
        thrust::host_vector<float> on_host(n);
        float* raw = thrust::raw_pointer_cast(on_device.data());
        raw[0] = 0;  // ACCESS
        thrust::raw_pointer_cast(&on_device[0])[0] = 0;  // ACCESS
        on_device.data().get()[0] = 0;  // ACCESS
        twice<<<1, 1>>>(raw);
        twice<<<1, 1>>>(thrust::raw_pointer_cast(on_host.data()));  // KERNEL
        on_device[0] = on_device.data()[1];
        thrust::device_ptr<float> wrapped(d);
        auto cast = thrust::device_pointer_cast(d);
        wrapped[0] = cast[0];
        *wrapped.get() = 0;  // ACCESS
        *thrust::raw_pointer_cast(cast) = 0;  // ACCESS
        auto block = thrust::device_malloc<float>(n);
        *block.get() = 0;  // ACCESS
        cudaFree(block.get());
        cudaFree(raw);  // FREE""",
    "directions": """
        cudaMemcpy(d, h, n, cudaMemcpyHostToDevice);
        cudaMemcpy(d, h, n, cudaMemcpyDefault);
        cudaMemcpy(given, h, n, cudaMemcpyHostToDevice);
        cudaMemcpy(d, h, n, flag ? cudaMemcpyDefault : cudaMemcpyHostToDevice);
        CHECK(cudaMemcpy(d, h, n, cudaMemcpyDeviceToHost));  // COPY
        cudaMemcpyAsync(d, d + n, n, cudaMemcpyHostToDevice, 0);  // COPY
        cudaMemcpy(&n, given, 4, cudaMemcpyHostToDevice);  // COPY
        cudaMemcpy(&d, h, n, cudaMemcpyHostToDevice);  // COPY
        cudaMemcpy2D(h, n, given, n, n, 1, cudaMemcpyDeviceToDevice);  // COPY
        cudaMemcpyKind kind = cudaMemcpyHostToDevice;
        cudaMemcpy(h, given, n, kind);  // COPY""",
    "the driver API": """
        CUdeviceptr p;
        cuMemAlloc(&p, n);
        cuMemcpyHtoD(p, h, n);
        cuMemcpyDtoH(h, p + 4, n);
        cuMemcpyDtoH((void*)p, (CUdeviceptr)h, n);  // COPY
        *(float*)p = 0;  // ACCESS
        free((void*)p);  // FREE
        cuMemFreeHost((void*)p);  // FREE
        cuMemFree((CUdeviceptr)h);  // FREE
        cuMemFree(p);
        cudaFree((void*)p);""",
    "releases": """
        float *pinned, *managed, *pooled, *many = new float[n], stack[4];
        cudaMallocHost(&pinned, n);
        cudaMallocManaged(&managed, n);
        cudaMallocAsync(&pooled, n, 0);
        cudaFree(pinned);  // FREE
        delete[] managed;  // FREE
        cudaFreeHost(d);  // FREE
        cudaFreeHost(h);  // FREE
        cudaFree(stack);  // FREE
        free(many);  // FREE
        delete many;  // FREE
        delete[] many;
        cudaFreeHost(pinned);
        cudaFree(managed);
        cudaFree(pooled);
        cudaFreeAsync(d, 0);
        free(h);
        free(given);
        float* small = flag ? stack : h;
        if (small != stack) free(small);""",
    "arrays of pointers that a loop fills": """
        float* parts[8];
        for (int i = 0; i < n; i++) cudaMalloc(&parts[i], 4);
        for (int i = 0; i < n; i++) free(parts[i]);  // FREE
        std::vector<float*> pinned(n);
        for (int i = 0; i < n; i++) cudaMallocHost(&pinned[i], 4);
        for (int i = 0; i < n; i++) cudaFree(pinned[i]);  // FREE
        float** table = (float**)malloc(8 * n);
        for (int i = 0; i < n; i++) cudaMalloc(&table[i], 4);
        for (int i = 0; i < n; i++) cudaFree(table[i]);
        free(table);""",
    "a new that does not throw": """
        float* maybe = new (std::nothrow) float[n];
        free(maybe);  // FREE
        float* placed = new (h) float[n];
        free(placed);""",
}


@pytest.mark.parametrize("name", BODIES)
def test_in_one_function(name):
    check_body(BODIES[name])


def test_variables_on_the_device():
    check("""
        __device__ int counter, spare[2];
        __constant__ float table[4];
        __device__ Cell cell;
        __device__ float* slot;
        __device__ const int fixed = 3;
        __device__ __managed__ int both;
        namespace inner { static __constant__ int gain = 2; }
        int read() { return counter; }  // ACCESS
        int scoped() { return inner::gain; }  // ACCESS
        int second() { return spare[0]; }  // ACCESS
        void fill(float* h, float* d) {
          table[0] = 1;  // ACCESS
          cell.mass = 1;  // ACCESS
          slot = d;  // ACCESS
          for (float entry : table) *h += entry;  // ACCESS
          memcpy(table, h, 16);  // ACCESS
          memset(&cell, 0, sizeof(cell));  // ACCESS
          both = fixed + sizeof(table);
          cudaMemcpyToSymbol(counter, h, sizeof(counter));
          cudaMemcpyToSymbol(table, h, 16);
          cudaMemcpyToSymbol("table", h, 16, 0, cudaMemcpyHostToDevice);
          cudaMemcpyFromSymbol(h, cell, 4);
          float* p;
          cudaGetSymbolAddress((void**)&p, table);
          p[0] = 0;  // ACCESS
          cudaMemcpyToSymbol(table, p, 16);  // COPY
          int* address = &counter;
        }
        void shadowed(int counter) { counter = 1; }
        __global__ void kernel() { counter = table[0]; }
        __host__ __device__ int either() { return counter; }
        UNSEEN_DEVICE_MACRO int hidden() { return counter; }
        """)


def test_allocation_wrappers():
    wrappers = """
        template <class T> T* device_new(int n) { T* p = nullptr; CHECK(cudaMalloc(&p, n * sizeof(T))); return p; }
        float* outer(int n) { if (n == 0) return nullptr; return device_new<float>(n); }
        cudaError_t through(void** out, int n) { return cudaMalloc(out, n); }
        void assigned(float** out) { *out = (float*)calloc(4, 4); }
        void by_reference(float*& out) { cudaMalloc(&out, 4); }
        void looks(float** in) { printf("%p", *in); }
        void set_up(Matrix* m) { cudaMalloc(&m->cells, 4); }
        Matrix made() { Matrix m; cudaMalloc(&m.cells, 4); return m; }
        float* either(bool gpu) { return gpu ? outer(1) : new float[1]; }
        float* forever(int n) { return forever(n); }
        void only_a_wrapper() { outer(1)[0] = 0; }  // ACCESS
        """
    body = """
        float *a, *b, *c = h;
        through((void**)&a, n);
        assigned(&b);
        by_reference(c);
        looks(&c);
        a[0] = 0;  // ACCESS
        twice<<<1, 1>>>(b);  // KERNEL
        c[0] = 0;  // ACCESS
        Matrix m, other = made();
        set_up(&m);
        m.cells[0] = 0;  // ACCESS
        other.cells[0] = 0;  // ACCESS
        either(flag)[0] = forever(n)[0];"""
    check_body(body, wrappers)


def test_what_a_kernel_uses():
    kernels = """
        __device__ float load(const float* p) { return *p; }
        __global__ void ignores(float* p, float** out) { *out = p; printf("%p", p); }
        __global__ void helped(float* p) { load(p + 1); }
        __global__ void adds(float* p) { if (threadIdx.x == 0) atomicAdd(&p[1], 1); }
        __global__ void by_value(Matrix m) { float* row = m.cells + m.width; row[0] = 0; }
        __global__ void measures(Matrix m, int* out) { *out = m.width; }
        __global__ void indirect(Matrix* m) { m->cells[0] = 0; }
        template <class T> __global__ void generic(T* p) { p[0] = 0; }
        __global__ void unseen(float* p);
        __global__ void optional(float* p, bool wanted) { if (wanted) *p = 0; }
        struct Pair { Matrix first, second; };
        __global__ void nested(Pair pair) { pair.first.cells[0] = 0; }
        """
    body = """
        ignores<<<1, 1>>>(h, nullptr);
        unseen<<<1, 1>>>(h);
        helped<<<1, 1>>>(h);  // KERNEL
        adds<<<1, 1>>>(h);  // KERNEL
        generic<<<1, 1>>>(h);  // KERNEL
        Matrix m{n, h}, *managed;
        by_value<<<1, 1>>>(m);  // KERNEL
        measures<<<1, 1>>>(m, nullptr);
        cudaMallocManaged(&managed, sizeof(Matrix));
        managed->cells = h;
        indirect<<<1, 1>>>(managed);  // KERNEL
        optional<<<1, 1>>>(h, false);
        optional<<<1, 1>>>(h, flag);  // KERNEL
        Pair pair;
        pair.first.cells = d;
        pair.second.cells = h;
        nested<<<1, 1>>>(pair);
        pair.first.cells = h;
        nested<<<1, 1>>>(pair);  // KERNEL
        m.cells = d;
        by_value<<<1, 1>>>(m);"""
    check_body(body, kernels)


def test_reported_at_the_call():
    helpers = """
        void launch(float* v, int n) { if (n == 0) return; twice<<<1, n>>>(v); }
        void outer(float* v) { launch(v + 1, 1); }
        void shaped(float* v, dim3 grid) { twice<<<grid, 1>>>(v); }
        void staged(float* v) { float* d; cudaMalloc(&d, 4); cudaMemcpy(d, v, 4, cudaMemcpyHostToDevice); outer(d); }
        float sum(const float* v, int n) { float s = 0; for (int i = 0; i < n; i++) s += v[i]; return s; }
        void drop(void* p) { if (p) free(p); }
        void either(float* v, bool gpu) { if (gpu) twice<<<1, 1>>>(v); else v[0] *= 2; }
        void early(float* v, int gpu) { if (gpu) { launch(v, 1); return; } v[0] *= 2; }
        void pins(float* v) { cudaHostRegister(v, 4, 0); launch(v, 1); }
        void only_a_call(std::vector<float>& v) { outer(v.data()); }  // KERNEL
        """
    body = """
        launch(h, n);  // KERNEL
        outer(h);  // KERNEL
        shaped(h, 1);  // KERNEL
        launch(d, n);
        staged(h);
        staged(d);  // COPY
        sum(h, n);
        sum(d, n);  // ACCESS
        drop(d);  // FREE
        either(h, false);
        either(d, true);
        early(d, 1);
        float pinned[4];
        pins(pinned);"""
    check_body(body, helpers)


def test_pointers_at_file_scope_and_members():
    check("""
        float *field = nullptr, *changing, *staging;
        static float global_array[4];
        void set_up() { cudaMalloc(&field, 4); cudaMalloc(&changing, 4); cudaMallocHost(&staging, 4); }
        void fall_back() { changing = new float[1]; }
        float peek() { return field[0]; }  // ACCESS
        float unsure() { return changing[0]; }
        float after_a_call() { cudaMalloc(&changing, 4); fall_back(); return changing[0]; }
        float at_once() { cudaMalloc(&changing, 4); return changing[0]; }  // ACCESS
        void step() { twice<<<1, 1>>>(global_array); }  // KERNEL
        void tear_down() { cudaFree(field); field = NULL; free(staging); }  // FREE
        class Buffer {
          float* cells_;
          float* lent_;
         public:
          Buffer() : cells_(nullptr) { cudaMalloc(&cells_, 4); cudaMalloc(&lent_, 4); }
          Buffer(float* lent) : lent_(lent) {}
          ~Buffer() { delete[] cells_; }  // FREE
          float first() { return this->cells_[0]; }  // ACCESS
          float other() { return lent_[0]; }
          float* data() { return cells_; }
        };
        float outside() { Buffer buffer; return buffer.data()[0]; }  // ACCESS
        """)


def test_another_file_may_store_in_a_global():
    main = "float* field;\nvoid set_up() { cudaMalloc(&field, 4); }\nfloat peek() { return field[0]; }"
    other = "extern float* field;\nvoid fall_back() { field = new float[1]; }"
    assert len(Memory(main, RULES).findings()) == 1
    expect({"main.cu": main, "other.cu": other}, RULES)


@pytest.mark.parametrize("suffix", ["cu", "cpp", "cc", "cxx"])
def test_no_other_file_can_store_in_a_static_global_of_a_source_file(suffix):
    main = """#include <cuda_runtime.h>
        static float* field;
        void set_up() { cudaMalloc(&field, 4); }
        float peek() { return field[0]; }  // expect: host-access-to-device-memory
    """
    other = "extern float* field;\nvoid fall_back() { field = new float[1]; }"
    expect({f"main.{suffix}": main, "other.cu": other}, RULES)


def test_a_class_with_its_own_new():
    check("""
        struct Managed { void* operator new(size_t n) { void* p; cudaMallocManaged(&p, n); return p; } };
        struct Body : Managed { float mass; };
        __global__ void weigh(Body* body) { body->mass = 1; }
        void run() { Body* body = new Body; weigh<<<1, 1>>>(body); delete body; }
        """)


def test_a_program_that_asks_for_hmm():
    check_body("cudaDeviceProp p;\nif (!p.pageableMemoryAccess) return;\ntwice<<<1, 1>>>(h);")


def test_a_launcher_in_another_file_follows_edits():
    memory = Memory(
        {
            "ops.h": "void scale(float* v);",
            "ops.cu": '#include "ops.h"\n__global__ void k(float* v) { *v = 0; }\n'
            "void scale(float* v) { k<<<1, 1>>>(v); }",
            "main.cu": '#include "ops.h"\nint main() { float* h = (float*)malloc(4); scale(h); free(h); }',
        },
        RULES,
    )
    [finding] = memory.findings()
    assert finding.path.endswith("main.cu") and "HMM or ATS" in finding.message
    assert [memory.files[note.path][note.start : note.end] for note in finding.related] == [b"malloc(4)", b"*v"]
    memory.write("ops.cu", memory.text("ops.cu").replace("*v = 0;", ""))
    assert memory.findings() == []


def test_no_fix_changes_a_macro_that_others_use():
    macros = "#define DROP(p) free(p)\n#define UP(a, b) cudaMemcpy(a, b, 4, cudaMemcpyHostToDevice)"
    findings = check_body("DROP(d);  // FREE\nDROP(h);\nUP(h, d);  // COPY", macros)
    assert [finding.fixes for finding in findings] == [(), ()]


def test_a_long_chain_of_aliases_ends():
    chain = "".join(f"float* p{i + 1} = p{i} + 1;\n" for i in range(2000))
    check_body(f"float* p0 = d;\n{chain}p2000[0] = 0;  // ACCESS\np3[0] = 0;  // ACCESS")


def test_a_function_whose_qualifiers_stand_in_the_arms_of_an_if():
    head = "__device__ int count;\n#ifdef __NVCC__\nstatic __device__\n#else\nstatic\n#endif\n"
    expect(marked(head + "int get() { return count; }\nint on_host() { return count; } // ACCESS"), RULES)


def test_a_member_behind_a_global_pointer_is_not_the_host_s():
    check("Cell* shared;\nvoid run() { twice<<<1, 1>>>(&shared->mass); twice<<<1, 1>>>(shared->at); }")


def test_a_string_literal_is_the_host_s():
    check(
        """
        __global__ void first(const char* text, int* out) { *out = text[0]; }
        void run(int* out) {
          first<<<1, 1>>>("hello", out);  // KERNEL
        }"""
    )


def test_a_lambda_that_an_object_keeps():
    body = """
        owner->release = [=] { free(d); };  // FREE
        owner->release = [=] { free(h); };"""
    check_body(body, "struct Owner { std::function<void()> release; };\nOwner* owner;")
