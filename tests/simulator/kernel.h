// What Paratime's CUDA C needs to compile for this processor. A thread is a coroutine that rests at each barrier.

#include <coroutine>

struct Thread : std::coroutine_handle<> {
    struct promise_type {
        Thread get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

// The driver sets these before it lets a thread go on.
struct Place {
    unsigned block[2], thread;
    double *shared;
};

#ifdef KERNEL
Place simulated;

struct Index {
    unsigned x, y;
};
#define blockIdx Index{simulated.block[0], simulated.block[1]}
#define threadIdx Index{simulated.thread, 0}
#define __constant__
#define __device__ static
#define __forceinline__ inline
#define __syncthreads() co_await std::suspend_always{}
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
#define sqrt __builtin_sqrt
#define floor __builtin_floor
#ifdef WRONG_BITS
#define fma(a, b, c) ((a) * (b) + (c))
#else
#define fma __builtin_fma
#endif
#endif
