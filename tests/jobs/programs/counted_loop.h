/* Runs exactly two instructions a round. */
static inline void counted_loop(long rounds) {
#if defined(__x86_64__)
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#elif defined(__aarch64__)
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
#error "the loop needs writing for this architecture"
#endif
}
