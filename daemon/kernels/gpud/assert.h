/* Follows the user's macros, for NDEBUG. Like <assert.h>, it may be included again. */
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                                                \
    ((__VA_ARGS__)                                                                                 \
         ? (void)0                                                                                 \
         : ((void)printf("%s:%d: assertion failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__),       \
            __gpud_trap()))
#endif
