import re

import pytest

from tests.support.marked import Memory, expect, fixed
from tests.support.runs import subjects

SHORT = {
    "FREED": "use-after-free",
    "LEAK": "memory-leak",
    "FRESH": "uninitialized-read",
    "WAIT": "missing-synchronize",
    "RACE": "stream-race",
    "CAPTURE": "illegal-in-capture",
    "ACCESS": "host-access-to-device-memory",
    "KERNEL": "host-pointer-in-kernel",
    "COPY": "memcpy-direction",
}
PRELUDE = """
#define OK(call) do { if ((call) != cudaSuccess) abort(); } while (0)
__global__ void twice(float* v) { v[threadIdx.x] *= 2; }
__global__ void fill(float* v) { v[threadIdx.x] = 1; }
__global__ void copy(float* to, const float* from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void ignore(float* v) {}
"""


def check(text, *rules, **settings):
    source = PRELUDE + re.sub(r"// ([A-Z]+)$", lambda found: f"// expect: {SHORT[found[1]]}", text, flags=re.M)
    return expect(source, ",".join(SHORT[rule] for rule in rules), **settings)


def function(body):
    return f"void run(float* h, float* given, int n, bool flag, cudaStream_t a, cudaStream_t b, cudaEvent_t e) {{\n{body}\n}}"


LIFETIMES = {
    "a use after the release, through an alias": """
        float* d; OK(cudaMalloc(&d, 1024)); float* half = d + 128;
        OK(cudaFree(d));
        OK(cudaMemset(half, 0, 4));  // FREED""",
    "a second release": """
        OK(cudaFree(given));
        OK(cudaFree(given));  // FREED""",
    "a release that an object keeps for later": """
        float* d; cudaMalloc(&d, 128);
        owner->release = [=] { cudaFree(d); };
        twice<<<1, 32>>>(d);""",
    "a reset pointer": "OK(cudaFree(given)); given = nullptr; OK(cudaFree(given));",
    "arms that exclude each other": "if (flag) cudaFree(given); if (!flag) twice<<<1, 32>>>(given);",
    "arms that may or may not go together": "if (flag) cudaFree(given); if (n > 3) twice<<<1, 32>>>(given);",
    "a release on the way out": "if (flag) { cudaFree(given); return; } twice<<<1, 32>>>(given);",
    "a release before giving up": "if (failed()) { cudaFree(given); exit(1); } twice<<<1, 32>>>(given);",
    "a release under the test that gives up": "bool bad = failed(); if (bad) cudaFree(given); if (bad) exit(1); cudaFree(given);",
    "a second release behind checks": """
        float* d; cudaMalloc(&d, 4); cudaFree(d);
        if (failed()) exit(1);
        cudaFree(d);  // FREED
        exit(0);""",
    "the next round": """
        for (int i = 0; i < n; i++) {
          twice<<<1, 32>>>(given);  // FREED
          cudaFree(given);
        }""",
    "a fresh buffer in each round": "for (int i = 0; i < n; i++) { float* d; cudaMalloc(&d, 128); fill<<<1, 32>>>(d); cudaFree(d); }",
    "a kernel that ignores it": "cudaFree(given); ignore<<<1, 32>>>(given);",
    "a destroyed stream": """
        cudaStreamDestroy(a);
        twice<<<1, 32, 0, a>>>(given);  // FREED""",
    "an event that was never created": """
        cudaEvent_t done;
        cudaEventRecord(done, a);  // FREED""",
    "a stream that unseen code creates": "cudaStream_t s; make_stream(&s); twice<<<1, 32, 0, s>>>(given);",
    "the pointer for its address": """
        float* d;
        cudaMalloc((void**)d, 1024);  // FREED""",
    "a free after a reset": "float* d; cudaMalloc(&d, 4); cudaDeviceReset();\ncudaFree(d);  // FREED",
    "a stream after a reset": "cudaStream_t s; cudaStreamCreate(&s); cudaDeviceReset();\ncudaStreamSynchronize(s);  // FREED",
    "a reset first": "cudaDeviceReset(); float* d; cudaMalloc(&d, 4); cudaFree(d);",
    "a reset of another device": "float* d; cudaMalloc(&d, 4); cudaSetDevice(n); cudaDeviceReset(); cudaFree(d);",
    "a reset after unseen code": "float* d; cudaMalloc(&d, 4); use_next_gpu(); cudaDeviceReset(); cudaFree(d);",
    "a reset on the way out": "float* d; cudaMalloc(&d, 4); if (flag) { cudaDeviceReset(); give_up(); } cudaFree(d);",
    "what a reset leaves": """
        float* d; cudaMallocAsync(&d, 4, 0); float* own = (float*)malloc(4);
        cudaDeviceReset(); cudaFree(d); *own = 1;""",
    "a pointer that unseen code renews": "float* d; cudaMalloc(&d, 4); cudaFree(d); renew(&d); cudaMemset(d, 0, 4);",
}


@pytest.mark.parametrize("name", LIFETIMES)
def test_lifetimes(name):
    check(function(LIFETIMES[name]), "FREED")


def test_a_fault_inside_a_helper_is_reported_once_and_one_across_helpers_at_the_call():
    [inside, across] = check(
        """
        void careless(float* v) {
          cudaFree(v);
          cudaMemset(v, 0, 4);  // FREED
        }
        void drop(float* v) { cudaFree(v); }
        void use(float* v) { twice<<<1, 32>>>(v); }
        void run(float* p, float* q) {
          careless(p);
          drop(q);
          use(q);  // FREED
        }""",
        "FREED",
    )
    assert inside.message == "`cudaMemset` uses `v` after `cudaFree` has released it"
    assert [note.message for note in across.related] == ["used here", "released here", "through this call"]


LEAKS = {
    "never released": "float* d;\ncudaMalloc(&d, 128);  // LEAK\nfill<<<1, 32>>>(d);",
    "overwritten in a loop": """
        float* d;
        for (int i = 0; i < n; i++) cudaMalloc(&d, 128);  // LEAK
        cudaFree(d);""",
    "a plain early return": """
        float* d;
        cudaMallocHost(&d, 128);  // LEAK
        if (n == 0) return;
        cudaFreeHost(d);""",
    "a path that reports an error": 'float* d; cudaMalloc(&d, 4); if (n < 0) { puts("no"); return; } cudaFree(d);',
    "released under the same condition": "float* d = 0; if (flag) cudaMalloc(&d, 4); work(); if (flag) cudaFree(d);",
    "handed to unseen code": "float* d; cudaMalloc(&d, 4); keep(d);",
    "only lent to a library": "float* d;\ncudaMalloc(&d, 4);  // LEAK\ncurandGenerateUniform(0, d, 1);",
    "owned by a unique_ptr": "float* d; cudaMalloc(&d, 4); std::unique_ptr<float, decltype(&cudaFree)> owner(d, cudaFree);",
    "released by a guard": "float* d; cudaMalloc(&d, 4); auto guard = finally([&] { cudaFree(d); });",
    "kept in a static": "static float* d; if (!d) cudaMalloc(&d, 4);",
    "kept in a vector": "std::vector<float*> all; float* d; cudaMalloc(&d, 4); all.push_back(d);",
    "two that change places": """
        float *p, *q; cudaMalloc(&p, 128); cudaMalloc(&q, 128);
        for (int i = 0; i < n; i++) std::swap(p, q);
        cudaFree(p); cudaFree(q);""",
    "a reset device": "float* d; cudaMalloc(&d, 4); cudaDeviceReset();",
    "pool memory outlives a reset": "float* d;\ncudaMallocAsync(&d, 4, a);  // LEAK\ncudaDeviceReset();",
}


@pytest.mark.parametrize("name", LEAKS)
def test_leaks(name):
    check(function(LEAKS[name]), "LEAK")


def test_what_leaves_a_function_is_no_leak():
    check(
        """
        struct Plan { float* cells; };
        struct Owner { float* cells; Owner() { cudaMalloc(&cells, 4); } ~Owner() { cudaFree(cells); } };
        float* global;
        float* made() { float* d; cudaMalloc(&d, 4); return d; }
        void by_reference(Plan& plan, float*& out) { cudaMalloc(&plan.cells, 4); cudaMalloc(&out, 4); }
        void by_pointer(Plan* plan) { cudaMalloc(&plan->cells, 4); cudaMalloc(&global, 4); }
        void owned() { Owner owner; fill<<<1, 1>>>(owner.cells); }
        int main() { float* d; cudaMalloc(&d, 4); }
        void dropped() { float* d = made(); }  // LEAK
        int either(bool ok) {
          float* d;
          cudaMalloc(&d, 4);  // LEAK
          if (ok) return 0; else return 1;
        }""",
        "LEAK",
    )


FRESH = {
    "a kernel reads it": "twice<<<1, 32>>>(d);  // FRESH",
    "a copy reads it": "cudaMemcpy(h, d, 128, cudaMemcpyDeviceToHost);  // FRESH",
    "a kernel writes it first": "fill<<<1, 32>>>(d); twice<<<1, 32>>>(d);",
    "it may be cleared": "if (flag) cudaMemset(d, 0, 128); twice<<<1, 32>>>(d);",
    "a library fills it": "curandGenerateUniform(0, d, 32); twice<<<1, 32>>>(d);",
    "a node that runs later": "cudaGraphAddMemcpyNode1D(&node, graph, 0, 0, h, d, 128, cudaMemcpyDeviceToHost);",
    "a graph that runs later": """
        cudaGraph_t graph;
        cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
        twice<<<1, 32, 0, a>>>(d);
        cudaStreamEndCapture(a, &graph);
        cudaMemset(d, 0, 128);""",
}


@pytest.mark.parametrize("name", FRESH)
def test_fresh_memory(name):
    check(function(f"float* d; cudaMalloc(&d, 128);\n{FRESH[name]}"), "FRESH")


DOWN = "cudaMemcpyAsync(pinned, given, 128, cudaMemcpyDeviceToHost, a);"
WAITS = {
    "a read": f"{DOWN}\n*h = pinned[0];  // WAIT",
    "a wait for the stream": f"{DOWN} cudaStreamSynchronize(a); *h = pinned[0];",
    "a wait for another stream": f"{DOWN} cudaStreamSynchronize(b);\n*h = pinned[0];  // WAIT",
    "a wait for a later event": f"{DOWN} cudaEventRecord(e, a); cudaEventSynchronize(e); *h = pinned[0];",
    "a wait for an earlier event": f"cudaEventRecord(e, a); {DOWN} cudaEventSynchronize(e);\n*h = pinned[0];  // WAIT",
    "polling": f"{DOWN} while (cudaStreamQuery(a) != cudaSuccess) {{}} *h = pinned[0];",
    "unseen code": f"{DOWN} finish_all(); *h = pinned[0];",
    "other bytes": f"{DOWN} *h = pinned[32];",
    "pageable memory": "float local[32]; cudaMemcpyAsync(local, given, 128, cudaMemcpyDeviceToHost, a); *h = local[0];",
    "a source that is overwritten": "cudaMemcpyAsync(given, pinned, 128, cudaMemcpyHostToDevice, a);\npinned[0] = 1;  // WAIT",
    "a source that is only read": "cudaMemcpyAsync(given, pinned, 128, cudaMemcpyHostToDevice, a); *h = pinned[0];",
    "the second input of a transform": """
        cudaMemcpyAsync(given, pinned, 128, cudaMemcpyHostToDevice, a);
        std::transform(h, h + 32, pinned, h, std::plus<float>());""",
    "a clock around a copy within the device": """
        double start = omp_get_wtime(); twice<<<1, 32>>>(given); cudaMemcpy(h, given, 4, cudaMemcpyDeviceToDevice);
        double time = omp_get_wtime() - start;  // WAIT""",
    "MPI": "fill<<<1, 32>>>(given);\nMPI_Send(given, 32, MPI_FLOAT, 1, 0, MPI_COMM_WORLD);  // WAIT",
    "an event's time": "cudaEventRecord(e, a);\ncudaEventElapsedTime(h, e, e);  // WAIT",
    "a clock": """
        double start = omp_get_wtime();
        twice<<<1, 32>>>(given);
        *h = omp_get_wtime() - start;  // WAIT""",
    "a clock with a wait": "double start = omp_get_wtime(); twice<<<1, 32>>>(given); cudaDeviceSynchronize(); *h = omp_get_wtime() - start;",
    "a clock whose output speaks of overhead": """
        double start = omp_get_wtime(); twice<<<1, 32>>>(given);
        printf("launch overhead %f", omp_get_wtime() - start);  // WAIT""",
    "a timer for the launch's cost": "sdkStartTimer(&timers.launch); twice<<<1, 32>>>(given); sdkStopTimer(&timers.launch);",
    "a clock for the launch's cost": "double start = omp_get_wtime(); twice<<<1, 32>>>(given); double overhead = omp_get_wtime() - start;",
}


@pytest.mark.parametrize("name", WAITS)
def test_missing_waits(name):
    check(function(f"float* pinned; cudaMallocHost(&pinned, 1024);\n{WAITS[name]}"), "WAIT")


def test_a_check_that_gives_up_is_no_wait():
    check(
        """
        template <class T> void verify(T status, const char* text) { if (status) { report_at_length(text); exit(1); } }
        #define VERIFY(call) verify((call), #call)
        void run(cudaEvent_t start, cudaEvent_t stop, float* time) {
          VERIFY(cudaEventRecord(stop));
          VERIFY(cudaEventElapsedTime(time, start, stop));  // WAIT
        }""",
        "WAIT",
    )


def test_a_kernel_that_spins_on_a_flag_wants_no_wait():
    check(
        """
        __global__ void hold(int* gate) { while (*gate == 0) {} gate[1] = *gate; }
        void run() { int* gate; cudaMallocHost(&gate, 8); *gate = 0; hold<<<1, 1>>>(gate); *gate = 1; }""",
        "WAIT",
    )


RACES = {
    "a write and a read": "fill<<<1, 32, 0, a>>>(given);\ncopy<<<1, 32, 0, b>>>(h, given);  // RACE",
    "two reads": "float* d; cudaMalloc(&d, 128); copy<<<1, 32, 0, a>>>(d, given); copy<<<1, 32, 0, b>>>(h, given);",
    "two halves": "fill<<<1, 32, 0, a>>>(given); fill<<<1, 32, 0, b>>>(given + 32);",
    "an event": "fill<<<1, 32, 0, a>>>(given); cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); twice<<<1, 32, 0, b>>>(given);",
    "an event recorded too soon": """
        cudaEventRecord(e, a); fill<<<1, 32, 0, a>>>(given); cudaStreamWaitEvent(b, e);
        twice<<<1, 32, 0, b>>>(given);  // RACE""",
    "a wait of the host": "fill<<<1, 32, 0, a>>>(given); cudaStreamSynchronize(a); twice<<<1, 32, 0, b>>>(given);",
    "the legacy stream": "cudaStream_t s; cudaStreamCreate(&s); fill<<<1, 32, 0, s>>>(given); twice<<<1, 32>>>(given);",
    "a non-blocking stream": """
        cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
        fill<<<1, 32, 0, s>>>(given);
        twice<<<1, 32>>>(given);  // RACE""",
    "parts whose size and place the code does not relate": """
        fill<<<1, 32, 0, a>>>(given + n);
        cudaMemcpyAsync(h, given, 1 << 20, cudaMemcpyDeviceToHost, b);""",
    "parts found by division": """
        cudaStream_t s[4];
        for (int i = 0; i < 4; i++) cudaStreamCreate(&s[i]);
        for (int i = 0; i < 4; i++) fill<<<1, 32, 0, s[i]>>>(given + i * n / 4);
        for (int i = 0; i < 4; i++) cudaMemcpyAsync(h + i * n / 4, given + i * n / 4, n, cudaMemcpyDeviceToHost, s[i]);""",
}


@pytest.mark.parametrize("name", RACES)
def test_races_between_streams(name):
    check(function(RACES[name]), "RACE")


def test_the_per_thread_default_stream_orders_nothing():
    body = "cudaStream_t s; cudaStreamCreate(&s); fill<<<1, 32, 0, s>>>(given);\ntwice<<<1, 32>>>(given);  // RACE"
    [race] = check(function(body), "RACE", defines={"CUDA_API_PER_THREAD_DEFAULT_STREAM": "1"})
    assert race.message == (
        "the kernel `twice` on the default stream writes `given` while the kernel `fill` on `s` may still be writing it; "
        "no event or wait orders the two streams"
    )


PER_THREAD, RUNTIME = "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n", "#include <cuda_runtime.h>\n"


@pytest.mark.parametrize(
    ("name", "head", "race", "capture"),
    [
        ("a.cu", PER_THREAD + RUNTIME, "", "// expect: illegal-in-capture"),
        ("a.cpp", PER_THREAD + RUNTIME, "// expect: stream-race", ""),
        ("a.cpp", RUNTIME + PER_THREAD, "", ""),
        ("a.h", PER_THREAD + RUNTIME, "", ""),
    ],
)
def test_a_define_chooses_the_default_stream_only_before_the_runtime_header(name, head, race, capture):
    body = f"""
        cudaStream_t s; cudaStreamCreate(&s); cudaMemsetAsync(given, 0, 4, s);
        cudaMemsetAsync(given, 1, 4, 0);  {race}
        cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);  {capture}"""
    expect({name: head + function(body)}, "stream-race,illegal-in-capture")


NOSYNC = "thrust::cuda::par_nosync"
CALLS_THAT_WAIT = [
    "cudaMemcpy(h, given, 4, cudaMemcpyDeviceToHost);",
    "cudaMemcpy(h, given, 4, cudaMemcpyDefault);",
    "cudaMemcpy(v + 64, given, 4, cudaMemcpyDeviceToDevice);",
    "cudaMemcpyAsync(p, q, 4, cudaMemcpyHostToHost, 0);",
    "cudaMemcpyAsync(p, q, 4, cudaMemcpyDefault, 0);",
    "cudaMemcpy3DAsync(&parameters, 0);",
    "hipMemcpy(d, given, 4, hipMemcpyDeviceToDevice);",
    "cudaFree(d);",
    "cudaFree(flag ? d : pooled);",
    "thrust::fill(thrust::device, d, d + 1, 0);",
    "thrust::fill(policy_of_mine, d, d + 1, 0);",
    f"thrust::sort({NOSYNC}, d, d + 1);",
    f"thrust::reduce({NOSYNC}, d, d + 1);",
]
CALLS_THAT_DO_NOT_WAIT = [
    "cudaMemcpy(d, given, 4, cudaMemcpyDeviceToDevice);",
    "cudaMemcpy(d, pooled, 4, cudaMemcpyDefault);",
    "cudaMemcpy2D(d, 4, given, 4, 4, 1, cudaMemcpyDeviceToDevice);",
    "cudaMemcpyToSymbol(table, d, 4, 0, cudaMemcpyDeviceToDevice);",
    "cudaMemcpyPeer(d, 0, given, 1, 4);",
    "cudaMemcpyPeerAsync(h, 0, given, 1, 4, 0);",
    "cudaMemcpyAsync(p, d, 4, cudaMemcpyDefault, 0);",
    "cudaMemset(d, 0, 4);",
    "cudaFree(nullptr);",
    "cudaFree(pooled);",
    "cudaSetDevice(n);",
    f"thrust::fill({NOSYNC}, d, d + 1, 0);",
    f"auto policy = {NOSYNC}.on(a); thrust::sequence(policy, d, d + 1);",
    "thrust::fill(thrust::cuda::par.on(apart), d, d + 1, 0);",
]


@pytest.mark.parametrize("call", CALLS_THAT_WAIT + CALLS_THAT_DO_NOT_WAIT)
def test_whether_a_call_waits_depends_on_its_arguments(call):
    body = f"""
        float *v, *d, *p, *q, *pooled; cudaStream_t apart; cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
        cudaMallocManaged(&v, 1024); cudaMalloc(&d, 4); cudaMallocHost(&p, 4); cudaMallocHost(&q, 4);
        cudaMallocAsync(&pooled, 4, 0);
        fill<<<1, 32>>>(v);
        {call}
        float first = v[0];  {"" if call in CALLS_THAT_WAIT else "// WAIT"}"""
    check(function(body), "WAIT")


@pytest.mark.parametrize(("policy", "marker"), [(NOSYNC, "// WAIT"), ("thrust::cuda::par", "")])
def test_an_algorithm_that_does_not_wait_may_still_be_writing(policy, marker):
    body = f"float* v; cudaMallocManaged(&v, 128); thrust::fill({policy}.on(a), v, v + 32, 1);\n*h = v[0];  {marker}"
    check(function(body), "WAIT")


@pytest.mark.parametrize(
    "end",
    [
        "\ncudaFree(v);  // WAIT",
        "cudaStreamSynchronize(a); cudaFree(v);",
        "cudaFreeAsync(v, a);",
        "hipFree(v);",
    ],
)
def test_freeing_pool_memory_waits_for_nothing(end):
    check(function(f"float* v; cudaMallocAsync(&v, 128, a); fill<<<1, 32, 0, a>>>(v); {end}"), "WAIT")


ON_ONE = "cudaSetDevice(1); fill<<<1, 32>>>(v);"
DEVICES = {
    "a wait on another device": f"{ON_ONE} cudaSetDevice(0); cudaDeviceSynchronize();\n*h = v[0];  // WAIT",
    "another device's null stream": f"{ON_ONE} cudaSetDevice(0); cudaStreamSynchronize(0);\n*h = v[0];  // WAIT",
    "a wait on each": f"{ON_ONE} for (int i = 0; i < 2; i++) {{ cudaSetDevice(i); cudaDeviceSynchronize(); }} *h = v[0];",
    "a wait on any number": f"{ON_ONE} for (int i = 0; i < n; i++) {{ cudaSetDevice(i); cudaDeviceSynchronize(); }} *h = v[0];",
    "one wait after a loop": """
        for (int i = 0; i < 2; i++) { cudaSetDevice(i); fill<<<1, 32>>>(v + 32 * i); }
        cudaDeviceSynchronize();
        h[1] = v[32];
        h[0] = v[0];  // WAIT""",
    "a device that may be the same": f"{ON_ONE} cudaSetDevice(n); cudaDeviceSynchronize(); *h = v[0];",
    "a switch that may not happen": f"{ON_ONE} if (flag) cudaSetDevice(0); cudaDeviceSynchronize(); *h = v[0];",
    "unseen code may switch": "cudaSetDevice(1); choose_gpu(); fill<<<1, 32>>>(v); cudaSetDevice(0); cudaDeviceSynchronize(); *h = v[0];",
    "the caller's device": "fill<<<1, 32>>>(v); cudaSetDevice(1); cudaDeviceSynchronize(); *h = v[0];",
    "an event across devices": f"""{ON_ONE} cudaEventRecord(e);
        cudaSetDevice(0); cudaStreamWaitEvent(0, e); cudaDeviceSynchronize(); *h = v[0];""",
    "a stream is waited for from anywhere": """
        cudaSetDevice(1); cudaStream_t s; cudaStreamCreate(&s); fill<<<1, 32, 0, s>>>(v);
        cudaSetDevice(0); cudaStreamSynchronize(s); *h = v[0];""",
    "two legacy streams": f"{ON_ONE} cudaSetDevice(0);\ntwice<<<1, 32>>>(v);  // RACE",
    "a copy from the other device": """
        cudaSetDevice(1); float* d; cudaMalloc(&d, 128); fill<<<1, 32>>>(d);
        cudaSetDevice(0); cudaMemcpy(h, d, 128, cudaMemcpyDeviceToHost);""",
    "a peer copy is ordered with every stream": """
        cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
        fill<<<1, 32, 0, s>>>(given); cudaMemcpyPeer(h, 1, given, 0, 128);""",
}


@pytest.mark.parametrize("name", DEVICES)
def test_each_device_has_its_own_work(name):
    check(function(f"float* v; cudaMallocManaged(&v, 1024);\n{DEVICES[name]}"), "WAIT", "RACE")


def test_a_program_starts_on_the_first_device():
    source = """
        int main() {
          float* v; cudaMallocManaged(&v, 128); fill<<<1, 32>>>(v); cudaSetDevice(1); cudaDeviceSynchronize();
          return v[0];  // WAIT
        }"""
    [finding] = check(source, "WAIT")
    assert finding.related[-1].message == "this waits only for device 1"


def test_a_guard_switches_back():
    source = """
        struct Guard { int old; Guard(int device) { cudaGetDevice(&old); cudaSetDevice(device); } ~Guard() { cudaSetDevice(old); } };
        float run() {
          float* v; cudaMallocManaged(&v, 128); cudaSetDevice(0); { Guard guard(1); }
          fill<<<1, 32>>>(v); cudaSetDevice(0); cudaDeviceSynchronize();
          return v[0];
        }"""
    check(source, "WAIT")


@pytest.mark.parametrize(
    ("parser", "width"), [("atoi", (32, True)), ("atoll", (64, True)), ("std::stoull", (64, False))]
)
def test_a_parsed_number_has_its_parsers_width(parser, width):
    [subject] = subjects(f"__global__ void k(int n) {{}} void run(const char* text) {{ k<<<1, 1>>>({parser}(text)); }}")
    assert subject.launch.arguments[0].width == width


CAPTURES = {
    "a wait": "cudaDeviceSynchronize();  // CAPTURE",
    "an allocation": "cudaMalloc(&given, 4);  // CAPTURE",
    "an allocation in stream order": "cudaMallocAsync(&given, 4, s);",
    "the legacy stream": "cudaMemcpy(h, given, 4, cudaMemcpyDeviceToHost);  // CAPTURE",
    "a launch that forgets its stream": "twice<<<1, 32>>>(given);  // CAPTURE",
    "a record on the legacy stream": "cudaEventRecord(e);  // CAPTURE",
    "another device": "cudaSetDevice(n); twice<<<1, 32>>>(given); cudaMemcpy(h, given, 4, cudaMemcpyDeviceToHost);",
    "a second beginning": "cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);  // CAPTURE",
    "an end on another stream": "cudaEventRecord(e, s); cudaStreamWaitEvent(b, e);\ncudaStreamEndCapture(b, &graph);  // CAPTURE",
    "a free of the graph's memory": "float* d; cudaMallocAsync(&d, 4, s); cudaFreeAsync(d, s);",
    "a free of memory from anywhere": "cudaFreeAsync(given, s);",
    "an event node": "cudaEventRecordWithFlags(e, s, cudaEventRecordExternal); cudaStreamWaitEvent(b, e); twice<<<1, 32, 0, b>>>(given);",
    "a join by hand": """
        cudaEventRecord(e, s); cudaStreamWaitEvent(b, e); twice<<<1, 32, 0, b>>>(given);
        cudaStreamUpdateCaptureDependencies(s, nodes, nullptr, 1, 0);""",
    "an algorithm that waits": "thrust::fill(thrust::cuda::par.on(s), given, given + 1, 0);  // CAPTURE",
    "an algorithm that does not": f"thrust::fill({NOSYNC}.on(s), given, given + 1, 0);",
    "an algorithm with a result": f"thrust::reduce({NOSYNC}.on(s), given, given + 1);  // CAPTURE",
    "an algorithm that forgets its stream": f"thrust::fill({NOSYNC}, given, given + 1, 0);  // CAPTURE",
    "a fork and a join": """
        cudaEventRecord(e, s); cudaStreamWaitEvent(b, e); twice<<<1, 32, 0, b>>>(given);
        cudaEventRecord(e, b); cudaStreamWaitEvent(s, e);""",
}


@pytest.mark.parametrize("name", CAPTURES)
def test_captures(name):
    begin = "cudaGraph_t graph; cudaStream_t s; cudaStreamCreate(&s); cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);"
    check(function(f"{begin}\n{CAPTURES[name]}\ncudaStreamEndCapture(s, &graph); cudaDeviceSynchronize();"), "CAPTURE")


@pytest.mark.parametrize(
    ("before", "inside"),
    [
        ("cudaEventRecord(e, b);", "cudaStreamWaitEvent(a, e);  // CAPTURE"),
        ("cudaEventRecord(e, a);", "cudaStreamWaitEvent(a, e, cudaEventWaitDefault);  // CAPTURE"),
        ("cudaEventRecord(e, b);", "cudaStreamWaitEvent(a, e, cudaEventWaitExternal);"),
        ("cudaEventRecord(e, b);", "cudaEventRecord(e, a); cudaStreamWaitEvent(a, e);"),
        ("cudaEventRecord(e, b);", "fork_and_record(); cudaStreamWaitEvent(a, e);"),
        ("if (flag) cudaEventRecord(e, b);", "cudaStreamWaitEvent(a, e);"),
        ("cudaMallocAsync(&given, 4, a);", "cudaFreeAsync(given, a);  // CAPTURE"),
        ("cudaStreamCaptureMode mode; cudaThreadExchangeStreamCaptureMode(&mode);", "cudaMalloc(&given, 4);"),
    ],
)
def test_what_came_before_a_capture(before, inside):
    begin = "cudaGraph_t graph; cudaStreamBeginCapture(a, cudaStreamCaptureModeThreadLocal);"
    check(function(f"{before}\n{begin}\n{inside}\ncudaStreamEndCapture(a, &graph);"), "CAPTURE")


def test_a_fork_that_is_never_joined():
    body = """
        cudaGraph_t graph; cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
        cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); twice<<<1, 32, 0, b>>>(given);
        cudaStreamEndCapture(a, &graph);  // CAPTURE"""
    check(function(body), "CAPTURE")


def test_wrong_sides_that_only_a_run_shows():
    body = """
        float* local = (float*)malloc(128);
        void (*kernel)(float*) = flag ? twice : fill;
        kernel<<<1, 32>>>(local);  // KERNEL
        struct Plan { float* device; float* host; } plans[2];
        for (int i = 0; i < 2; i++) { cudaMalloc(&plans[i].device, 4); cudaMallocHost(&plans[i].host, 4); }
        cudaMemcpy(plans[0].device, plans[0].host, 4, cudaMemcpyDeviceToHost);  // COPY
        plans[1].host[0] = 0;
        plans[1].device[0] = 0;  // ACCESS
        cudaMemcpy2DToArray(array, 0, 0, given, 4, 4, 1, cudaMemcpyDeviceToHost);  // COPY"""
    assert len(check(function(body), "KERNEL", "COPY", "ACCESS")) == 4


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("FREED", "OK(cudaFree(given));\n  OK(cudaFree(given));", "OK(cudaFree(given));"),
        ("FREED", "float* d;\n  OK(cudaMalloc((void**)d, 4));", "float* d;\n  OK(cudaMalloc((void**)&d, 4));"),
        (
            "LEAK",
            "float* d;\n  OK(cudaMallocHost(&d, 4));",
            "float* d;\n  OK(cudaMallocHost(&d, 4));\n  OK(cudaFreeHost(d));",
        ),
        (
            "FRESH",
            "float* d;\n  OK(cudaMalloc(&d, 4 * n));\n  add<<<1, 32>>>(d);",
            "float* d;\n  OK(cudaMalloc(&d, 4 * n));\n  OK(cudaMemset(d, 0, 4 * n));\n  add<<<1, 32>>>(d);",
        ),
        (
            "WAIT",
            "OK(cudaEventRecord(e, a));\n  OK(cudaEventElapsedTime(h, e, e));",
            "OK(cudaEventRecord(e, a));\n  OK(cudaEventSynchronize(e));\n  OK(cudaEventElapsedTime(h, e, e));",
        ),
        (
            "RACE",
            "OK(cudaMemsetAsync(given, 0, 128, a));\n  twice<<<1, 32, 0, b>>>(given);",
            "OK(cudaMemsetAsync(given, 0, 128, a));\n  OK(cudaStreamSynchronize(a));\n  twice<<<1, 32, 0, b>>>(given);",
        ),
    ],
)
def test_fixes(rule, before, after):
    head = PRELUDE + "__global__ void add(float* sum) { atomicAdd(sum, 1.0f); }\n"
    source = head + function(f"  {before}")
    assert [fix.safe for finding in Memory(source, SHORT[rule]).findings() for fix in finding.fixes] == [False]
    assert fixed(source, SHORT[rule]) == head + function(f"  {after}")


CHECKED = PRELUDE + "void set_up(float** v) {" + " OK(cudaMalloc(v, 4));" * 12 + " }\n"


def test_a_dropped_status():
    source = """
        void run(float* v) {
          OK(cudaMemset(v, 0, 4));
          cudaDeviceSynchronize();  // expect: unchecked-call
          (void)cudaMemset(v, 0, 4);
          cudaError_t status = cudaMemset(v, 0, 4);
          cudaFree(v);
        }
        void picked_up() { cudaDeviceSynchronize(); OK(cudaGetLastError()); }
        struct Queue { ~Queue() { cudaDeviceSynchronize(); } };
        """
    [finding] = expect(CHECKED + source, "unchecked-call")
    assert [(fix.safe, fix.edits[0].text) for fix in finding.fixes] == [(True, "OK(cudaDeviceSynchronize())")]


def test_wrapping_is_unsafe_in_a_function_that_checks_nothing():
    [finding] = expect(
        CHECKED + "void wait() { cudaDeviceSynchronize(); }  // expect: unchecked-call", "unchecked-call"
    )
    assert [fix.safe for fix in finding.fixes] == [False]


def test_a_file_that_seldom_checks_is_left_alone():
    expect(CHECKED + "void run() {" + " cudaDeviceSynchronize();" * 5 + " }", "unchecked-call")


@pytest.mark.parametrize(("limit", "marker"), [(96, "  // expect: dynamic-shared-memory"), (48, "")])
def test_an_opt_in_under_a_condition(limit, marker):
    source = f"""
        __global__ void stage(float* v) {{ extern __shared__ float s[]; s[threadIdx.x] = *v; }}
        void run(float* v) {{
          const int bytes = 64 * 1024;
          if (bytes > {limit} * 1024) cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
          stage<<<1, 32, bytes>>>(v);{marker}
        }}"""
    expect(source, "dynamic-shared-memory")


def test_what_an_unseen_call_returns_may_be_a_reference_that_keeps_the_memory():
    expect(
        """
        struct Handler { int* flag; };
        void start() {
          auto& handler = shared_handler();
          cudaMalloc(&handler.flag, sizeof(int));
        }
        void lose() {
          Handler handler;
          cudaMalloc(&handler.flag, sizeof(int));  // expect: memory-leak
        }
        """,
        "memory-leak",
    )


def test_a_function_that_is_named_like_a_check_may_write_what_it_is_handed():
    source = """
        void run(Plan plan, int* h) {
          int* valid; OK(cudaMalloc(&valid, 4));
          %s;
          OK(cudaMemcpy(h, valid, 4, cudaMemcpyDeviceToHost));  %s
        }"""
    check(source % ("pruneCheck(&plan, valid)", ""), "FRESH")
    check(source % ("checkThat(h != nullptr)", "// FRESH"), "FRESH")


def test_memory_from_a_helper_is_named_after_the_variable_of_the_caller():
    (finding,) = check(
        """
        void take(void** into) { OK(cudaMalloc(into, 4)); }
        void run() {
          bool* positive;
          take((void**)&positive);  // LEAK
        }""",
        "LEAK",
    )
    assert "gives to `positive`" in finding.message


def test_a_leak_in_a_helper_is_not_reported_again_at_its_callers():
    check(
        """
        void lose() { float* d; OK(cudaMalloc(&d, 4)); }  // LEAK
        void run() { float* own; OK(cudaMalloc(&own, 4)); lose(); OK(cudaFree(own)); }""",
        "LEAK",
    )


@pytest.mark.parametrize(
    ("directive", "marker"),
    [("acc parallel loop deviceptr(d)", ""), ("omp target is_device_ptr(d)", ""), ("omp parallel for", "// ACCESS")],
)
def test_a_directive_may_move_a_loop_to_the_device(directive, marker):
    body = (
        f"float* d; OK(cudaMalloc(&d, 1024));\n#pragma {directive}\nfor (int i = 0; i < 256; ++i) d[i] = 1;  {marker}"
    )
    check(function(body), "ACCESS")


@pytest.mark.parametrize(
    ("statement", "marker"),
    [
        ("for (int i = 0; i < counts[threadIdx.x]; ++i) counts[32] = rows[i].size", ""),
        ("rows[threadIdx.x].unseen[1] = 0", ""),
        ("counts[threadIdx.x] = rows[threadIdx.x].size", "// FRESH"),
    ],
)
def test_only_a_certain_read_shows_that_memory_is_fresh(statement, marker):
    source = f"""
        __global__ void walk(Row* rows, int* counts) {{ {statement}; }}
        void run(int* counts) {{
          Row* rows; OK(cudaMalloc(&rows, 32 * sizeof(Row)));
          walk<<<1, 32>>>(rows, counts);  {marker}
        }}"""
    check(source, "FRESH")


def test_a_variable_that_is_declared_out_of_sight_keeps_its_memory():
    check("void start() { OK(cudaMalloc(&stack.items, 4)); OK(cudaMalloc(&table, 4)); }", "LEAK")


def test_a_loop_over_references_leaves_the_memory_with_the_container():
    source = "void start(std::vector<float*>& all) { for (auto%s each : all) OK(cudaMalloc(&each, 4)); }  %s"
    check(source % ("&", ""), "LEAK")
    check(source % ("", "// LEAK"), "LEAK")


@pytest.mark.parametrize(("fill", "marker"), [("cudaMemset(p, 0, 4)", ""), ("cudaMemsetAsync(p, 0, 4, a)", "// WAIT")])
def test_a_plain_fill_of_pinned_memory_waits(fill, marker):
    check(function(f"float* p; OK(cudaMallocHost(&p, 4)); OK({fill});\n*p = 1;  {marker}"), "WAIT")


@pytest.mark.parametrize(("statement", "marker"), [("thrust::host_vector<int> copy = all;", ""), ("", "// WAIT")])
def test_a_copy_between_containers_waits(statement, marker):
    source = f"""
        float measure(thrust::device_vector<int>& all, float* v, cudaEvent_t start, cudaEvent_t stop) {{
          cudaEventRecord(start); twice<<<1, 32>>>(v); cudaEventRecord(stop);
          {statement}
          float time; cudaEventElapsedTime(&time, start, stop);  {marker}
          return time;
        }}"""
    check(source, "WAIT")


@pytest.mark.parametrize(
    ("first", "second", "mark"),
    [
        ("#ifdef FAST", "#ifdef PLAIN", ""),
        ("#ifdef FAST", "#if FAST > 0", "// expect: use-after-free"),
        ("", "#ifdef PLAIN", "// expect: use-after-free"),
    ],
)
def test_two_arms_that_builds_may_choose_between_make_no_fault_together(first, second, mark):
    release = f"{first}\n  cudaFree(d);\n#endif" if first else "  cudaFree(d);"
    source = f"void end(float* d) {{\n{release}\n{second}\n  cudaFree(d); {mark}\n#endif\n}}\n"
    expect(source, "use-after-free", defines={"FAST": "1"})


@pytest.mark.parametrize(("tested", "mark"), [("cudaGetLastError()", ""), ("failed", "// expect: unchecked-call")])
def test_a_helper_that_reads_the_last_error_picks_up_a_dropped_status(tested, mark):
    source = f"""
        #define OK(call) if ((call) != cudaSuccess) abort()
        void stop_on_trouble() {{ if ({tested}) abort(); }}
        void fill(float* v) {{
          OK(cudaMemset(v, 0, 4)); OK(cudaMemset(v, 0, 8)); OK(cudaMemset(v, 0, 12));
          cudaDeviceSynchronize(); {mark}
          stop_on_trouble();
        }}"""
    expect(source, "unchecked-call")


def test_a_leak_in_a_helper_that_is_read_only_in_part_is_not_put_on_its_callers():
    source = """
        void helper(int n) {
          float* v;
          cudaMalloc(&v, 4);
        #ifdef WIDE
          if (n > 1) {
        #else
          if (n > 0) {
        #endif
            cudaMemset(v, 0, 4);
          }
        }
        void run(int n) { cudaDeviceSynchronize(); helper(n); }
        """
    expect(source, "memory-leak")
