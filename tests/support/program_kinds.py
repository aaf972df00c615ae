"""What programs hold beside their kernels. Each kind has a kernel of its own name, which turns
`*x` into `3 * *x + 1` with the help of what must be kept."""

KINDS = {
    "host_library": r"""
        #include <algorithm>
        #include <chrono>
        #include <map>
        #include <sys/time.h>
        #include <thread>
        using namespace std;
        using namespace std::chrono;
        using namespace std::chrono_literals;
        using std::cout; using std::endl;
        namespace fs = std::filesystem;
        typedef std::vector<float> Samples;
        using Clock = std::chrono::steady_clock;
        static std::map<std::string, Samples> results;
        const std::string title = "a } and a { in a string";
        extern "C" char **environ;
        thread_local int depth;
        static_assert(sizeof(Samples) > 1, "of the host");
        __global__ void host_library(int *x) { *x = 3 * *x + 1; }
        static void report(const Samples &s) try {
            for (auto &[key, value] : results) cout << key << R"(}}")" << '}' << endl;
        } catch (const std::exception &e) { throw; }
    """,
    "device_library": r"""
        #include <array>
        #include <functional>
        __global__ void device_library(int *x) {
            std::array<int, 1> slopes = {std::max(3, 1)};
            *x = std::plus<int>()(slopes[0] * *x, std::numeric_limits<bool>::digits);
        }
    """,
    "unreadable_heads": r"""
        template <class T, std::enable_if_t<Unknown<T>::value, int> = 0> T first(T t) { return t; }
        __device__ int thrice(int x) { return 3 * x; }
        std::unique_ptr<std::map<int, std::string>> second() { return {}; }
        namespace swallowed {
        template <class R> void third(R, Unknown<R>) {}
        constexpr int one = 1;
        }
        typedef struct { int value; } Cell;
        BOOL fifth(HANDLE h) { return TRUE; }
        __global__ void unreadable_heads(int *x) { *x = Cell{thrice(*x)}.value + swallowed::one; }
    """,
    "mixed_class": r"""
        class Line {
          public:
            Line(const std::string &text);
            explicit Line(std::istream &in) : slope{0}, offset{0} { in >> slope; }
            __host__ __device__ Line(int s, int o) : slope{s}, offset{o} {}
            template <class T, Unknown<T> = 0> void load(T &) {}
            __device__ int operator()(int x) const { return scaled(x) + offset; }
            std::string describe() const { return std::to_string(slope); }
            friend std::ostream &operator<<(std::ostream &out, const Line &l) { return out; }
            static std::vector<Line> all;
          private:
            __device__ int scaled(int x) const;
            int slope, offset;
        };
        std::vector<Line> Line::all;
        Line::Line(const std::string &text) : slope(std::stoi(text)), offset(0) {}
        __device__ int Line::scaled(int x) const { return slope * x; }
        std::istream &operator>>(std::istream &in, Line &) { return in; }
        __global__ void mixed_class(int *x) { *x = Line(3, 1)(*x); }
    """,
    "host_class_as_scope": r"""
        class Application : public std::runtime_error {
            std::vector<int> data;
          public:
            static constexpr int factor = 3;
            enum { OFFSET = 1 };
            typedef int Value;
            virtual ~Application() {}
            void run();
        };
        __global__ void host_class_as_scope(Application::Value *x) {
            *x = Application::factor * *x + Application::OFFSET;
        }
    """,
    "shadowed_names": r"""
        std::vector<int> total, step;
        int count = std::thread::hardware_concurrency();
        struct Timer { std::chrono::seconds start; } timer;
        const std::string name = "x";
        float min(const std::vector<float> &all) { return all[0]; }
        struct Step { int name; };
        __global__ void shadowed_names(int *total) {
            int count = 3;
            Step step = {1};
            for (int timer = 0; timer < 1; timer++)
                *total = count * *total + min(step.name, 5);
        }
    """,
    "constants": r"""
        const int SLOPE = 3, UNUSED = 4;
        enum Offsets { NONE, ONE };
        enum class Mode : unsigned char { PLAIN };
        static constexpr int twice(int x) { return 2 * x; }
        template <int N> constexpr int half_of = N / 2;
        template <class T> struct Unit;
        template <> struct Unit<int> { static constexpr int size = 1; };
        template <> struct Unit<std::string> { static constexpr int size = 2; };
        __constant__ int offsets[] = {NONE, ONE};
        __global__ void constants(int *x) {
            constexpr int slope = half_of<twice(SLOPE)>;
            *x = slope * *x + offsets[Unit<int>::size + int(Mode::PLAIN)];
        }
    """,
    "operators": r"""
        struct Money { int cents; };
        struct Report { std::string text; };
        __host__ __device__ inline Money operator+(Money a, Money b) { return {a.cents + b.cents}; }
        __device__ inline Money operator*(int n, Money a) { return {n * a.cents}; }
        Money operator-(Money a, Money b) { std::cout << "host"; return a; }
        Report operator+(Report a, Report b) { return {a.text + b.text}; }
        __global__ void operators(int *x) { *x = (3 * Money{*x} + Money{1}).cents; }
    """,
    "foreign_overloads": r"""
        __device__ int triple(int x) { return 3 * x; }
        template <class T> __device__ int triple(const std::vector<T> &x) { return 3 * x[0]; }
        struct Unity {
            __device__ Unity() {}
            __host__ __device__ Unity(const std::string &) {}
            __device__ operator int() const { return 1; }
        };
        __global__ void foreign_overloads(int *x) { *x = triple(*x) + Unity(); }
    """,
    "made_by_macro": r"""
        #define BOTH __host__ __device__ inline
        #define OPEN namespace maker {
        #define CLOSE }
        #define CHECK(call) do { if (call) std::cerr << #call; } while (0)
        #define MAKE(name, op)                                                       \
            __global__ void made_##name(int *x) { *x = maker::apply_##op(*x); }      \
            void launch_##name(std::vector<int> &v) { made_##name<<<1, 1>>>(v.data()); }
        OPEN
        BOTH int apply_line(int x) { return 3 * x + 1; }
        std::string apply_text(int x) { return ""; }
        CLOSE
        MAKE(by_macro, line)
        TEST(Suite, Case) { CHECK(hipDeviceSynchronize()); }
    """,
    "conditions": r"""
        #if defined(__HIP_PLATFORM_AMD__)
        #ifdef UNRELATED
        #endif
        #elif !defined(__HIP_PLATFORM_NVIDIA__)
        #error no such vendor
        #endif
        #ifdef _WIN32
        #include <windows.h>
        int ticks(LARGE_INTEGER t) {
        #else
        #include <unistd.h>
        int ticks(timespec t) {
        #endif
        #ifndef SOME_PLATFORM
        #error only the host minds this
        #endif
        #define DEFINED_IN_HOST_CODE 3
        #pragma omp parallel for
            for (;;) {}
        }
        #ifdef GPUD_FRONTEND
        void by_compiler() { throw 1; }
        #else
        void by_compiler() { std::terminate(); }
        #endif
        struct Journal { std::vector<int> lines; };
        __host__ __device__ int either(int x) {
        #if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
            return DEFINED_IN_HOST_CODE * x;
        #else
            Journal().lines.push_back(x);
            return 0;
        #endif
        }
        __global__ void conditions(int *x) { *x = either(*x) + 1; }
    """,
    "host_handles": r"""
        typedef struct job { hipStream_t stream; hipError_t error; FILE *log; int slope; } Job;
        __global__ void host_handles(int *x) { *x = Job{0, {}, 0, 3}.slope * *x + 1; }
    """,
    "linkage": r"""
        extern "C" {
        FILE *open_log(const char *path) { return fopen(path, "w"); }
        __device__ int affine(int x);
        }
        extern "C" void launch_linkage(int *x, hipStream_t stream);
        extern "C" __global__ void __launch_bounds__(64) linkage(int *x) { *x = affine(*x); }
        extern "C" __device__ int affine(int x) { return 3 * x + 1; }
        namespace { struct Guard { ~Guard() { hipDeviceReset(); } } guard; }
    """,
    "unused_device_code": r"""
        __device__ int defined_elsewhere(int);
        __device__ int unused(int x) { return defined_elsewhere(x) + rocrand(&x); }
        __host__ __device__ void on_host_only() { std::cout << "no kernel calls this"; }
        __global__ void declared_only(std::vector<float> *);
        __global__ void unused_device_code(int *x) { *x = 3 * *x + 1; }
    """,
    "inheritance": r"""
        struct Shape { __device__ virtual int at(int) const = 0; };
        template <class Self> struct Offset {
            __device__ int plus(int x) const { return x + static_cast<const Self *>(this)->one(); }
        };
        struct Ramp : Shape, Offset<Ramp> {
            __device__ int one() const { return 1; }
            __device__ int at(int x) const override { return plus(3 * x); }
            void print() const { std::cout << "ramp"; }
        };
        __global__ void inheritance(int *x) { *x = static_cast<const Shape &>(Ramp()).at(*x); }
    """,
    "template_launcher": r"""
        template <class T, int N> __global__ void helper(T *x) { *x *= N; }
        template __global__ void helper<int, 2>(int *);
        template <class T> struct Runner { void run(std::vector<T> &); };
        template <class T> void Runner<T>::run(std::vector<T> &v) { helper<T, 1><<<1, 1>>>(&v[0]); }
        template <class T> void run_all(std::vector<T> &v) { Runner<T>().run(v); }
        template void run_all<float>(std::vector<float> &);
        template class Runner<double>;
        template <> void run_all<int>(std::vector<int> &) { std::cout << 1; }
        __global__ void template_launcher(int *x) { *x = 3 * *x + 1; }
    """,
    "type_and_variable": r"""
        struct Config { int slope; void print() { puts("x"); } } config = {atoi(getenv("S"))};
        static enum Rank { FIRST = 1 } rank, *ranks;
        __global__ void type_and_variable(int *x) { *x = Config{3}.slope * *x + FIRST; }
    """,
    "host_fields_of_traits": r"""
        template <class T> struct Traits {
            using Wide = long long;
            static constexpr int bytes = sizeof(T);
            static constexpr int slope = bytes - 1;
            static const char *name() { return typeid(T).name(); }
            static inline const std::string label = "host";
            static __device__ T offset() { return 1; }
        };
        __global__ void host_fields_of_traits(int *x) {
            using Mine = Traits<int>;
            *x = Mine::Wide(Mine::slope) * *x + Mine::offset();
        }
    """,
}

HEAD = "#include <hip/hip_runtime.h>\n#include <iostream>\n#include <vector>\n"

# Programs whose kernels are templates, take lambdas, or belong to classes.
LAUNCHES = HEAD + """#include <chrono>
#include <memory>
#include <thread>
namespace lib { template <class T, int N> __global__ void tiled(T *x) { *x = N; } }
template <class T> __global__ void each(T *x, int n) { *x = n; }
template <class F> __global__ void apply(F f) {}
template <class T> __global__ void never(T *x) {}
struct Functor {};
template <class T> struct Runner {
    void run(T *x) { hipLaunchKernelGGL(HIP_KERNEL_NAME(lib::tiled<T, 1>), 1, 1, 0, 0, x); }
};
template struct Runner<short>;
template <class T> void run(int n) {
    auto start = std::chrono::steady_clock::now();
    auto blocks = std::thread::hardware_concurrency();
    std::vector<T> v(n);
    each<<<blocks, 1>>>(v.data(), n * blocks);
}
template <int N, class Size, class F> void with(Size, F f) { f(new long); }
void dispatch() {
    auto [size, name] = std::pair(1, "a device");
    with<1>(size, [&](auto *x) { each<<<size, 1>>>(x, size); });
}
template <class T> struct Array { T *data; void print(std::ostream &) const; };
template <class T> __global__ void clear(Array<T> array) {}
void reset() { Array<int> array; clear<<<1, 1>>>(array); }
void faulty() { each<<<1, 1>>>(new char, 1); undeclared(); }
template __global__ void each<bool>(bool *, int);
int main(int argc, char **argv) {
    using Real = double;
    constexpr int tile = 8;
    std::unique_ptr<Real> owned;
    lib::tiled<Real, 2 * tile><<<1, 1>>>(owned.get());
    run<unsigned>(argc);
    using Single = float;
    hipLaunchCooperativeKernel((void *)each<Single>, dim3(1), dim3(1), (void **)argv, 0, 0);
    apply<<<1, 1>>>(Functor());
    apply<<<1, 1>>>([=] __device__ { return argc; });
}"""

LAMBDAS = HEAD + """template <class F> __global__ void map(int *x, F f) { *x = f(*x); }
template <class F> __global__ void call(F f) { f(); }
__device__ int triple(int x) { return 3 * x; }
namespace app { template <class F> void with(F f) { f(0); }
void run(int *x) {
    auto first = [] __host__ __device__ (int x) { return max(triple(x), 0); };
    with([&](auto zero) { hipLaunchKernelGGL(map, 1, 1, 0, 0, x + zero, first); });
    call<<<1, 1>>>([] __device__ {}); map<<<1, 1>>>(x, [] __device__ (int x) -> int {
        return x + 1;
    });
}
}
template <class F> __global__ void twice(int *x, F f) { *x = f(f(*x)); }"""

MEMBERS = HEAD + """namespace app {
class Plain {
    std::vector<int> log;
    static constexpr int slope = 3;
    static __global__ void __launch_bounds__(64) scale(int *x) { *x *= slope; }
    template <int N> __global__ static void add(int *x) { *x += N; }
public:
    void run(int *x) { add<4><<<1, 1>>>(x); }
};
template <class T> class Typed {
    std::vector<T> log;
    static __device__ T twice(T x) { return 2 * x; }
    static __global__ void scale(T *x) { *x = twice(*x); }
protected:
    template <int N> static __global__ void add(T *x) { *x += N; }
};
}"""


def program_of(*kinds):
    launches = "".join(f"    {kind}<<<1, 1, 0, stream>>>(x);\n" for kind in kinds)
    return HEAD + "".join(KINDS[kind] for kind in kinds) + f"""
int main() {{
    int *x;
    hipStream_t stream;
    hipMalloc(&x, sizeof *x);
{launches}    std::cout << hipGetErrorString(hipDeviceSynchronize()) << std::endl;
}}"""
