/* The `native` device: one thread of this process for each. Part of dpa_trace_board.c. */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TIMER_HZ 1000000000u
/* A trap's cause is this plus its signal. */
#define SIGNALS 256
#define TRAP_STACK (128 << 10)

static struct launch *launch;
static _Thread_local void *current_lane;
static _Thread_local uint32_t rank;
/* Cleared by a trap, so that one in the recording itself ends the process. */
static _Thread_local int in_kernel;

UNTRACED uint32_t dpa_board_rank(void) { return rank; }

UNTRACED uint64_t dpa_trace_port_timer(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * TIMER_HZ + (uint64_t)now.tv_nsec;
}

UNTRACED void dpa_trace_port_write_back(void) { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
UNTRACED void dpa_trace_port_invalidate(void) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
UNTRACED void **dpa_trace_port_current_lane(void) { return &current_lane; }
UNTRACED void dpa_trace_port_stack(uintptr_t bounds[2]) { bounds[0] = bounds[1] = 0; }

UNTRACED void dpa_board_sleep_us(uint32_t microseconds) {
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000L};
    while (nanosleep(&left, &left)) {}
}

UNTRACED _Noreturn static void park(void) {
    for (;;) pause();
}

UNTRACED _Noreturn static void power_off(void) { _exit(0); }

UNTRACED static void on_trap(int signal, siginfo_t *info, void *context) {
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
    uintptr_t pc = (uintptr_t)machine->gregs[REG_RIP];
#else
    uintptr_t pc = machine->pc;
#endif
    if (!in_kernel) _exit(101);
    in_kernel = 0;
    struct dpa__backtrace backtrace = {1, {pc + 1}};
    dpa__unwind(&backtrace, pc);
    /* There is an address only if the hardware raised the signal. */
    uintptr_t address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
    record_trap(SIGNALS + (uint64_t)signal, address, &backtrace);
    dpa_board_fail();
}

UNTRACED static void *dpa__board_start(void *number) {
    /* Lets a stack overflow be recorded. */
    stack_t stack = {.ss_sp = malloc(TRAP_STACK), .ss_size = TRAP_STACK};
    if (stack.ss_sp) sigaltstack(&stack, NULL);
    rank = (uint32_t)(uintptr_t)number;
    in_kernel = 1;
    dpa_board_kernel();
    dpa_board_finish();
}

UNTRACED _Noreturn static void refuse(const char *problem) {
    fprintf(stderr, "error: %s\nhelp: start this kernel with `dpa-trace run IMAGE`\n", problem);
    exit(2);
}

UNTRACED int main(void) {
    const char *path = getenv("DPA_TRACE_MEMORY");
    int file = path ? open(path, O_RDWR) : -1;
    struct stat found;
    if (file < 0 || fstat(file, &found) || found.st_size <= LAUNCH_OFFSET + RING_AFTER_LAUNCH)
        refuse("this program is a kernel image, and needs a ring to record into");
    char *memory = mmap(NULL, (size_t)found.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) refuse("cannot map the ring");
    launch = (struct launch *)(void *)(memory + LAUNCH_OFFSET);
    if (acquire(&launch->magic) != LAUNCH_MAGIC)
        refuse("these headers do not know this version of dpa-trace");

    static const int traps[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t at = 0; at < sizeof traps / sizeof *traps; at++) sigaction(traps[at], &action, NULL);
    /* A thread may end in a signal handler, where no buffer can be flushed. */
    setvbuf(stdout, NULL, _IONBF, 0);
    boot();
    for (uintptr_t number = 0; number < launch->threads; number++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, dpa__board_start, (void *)number))
            refuse("cannot start a thread");
    }
    park();
}
