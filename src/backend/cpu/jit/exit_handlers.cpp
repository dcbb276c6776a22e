// Keeps LLVM whole until the process is gone.
//
// The plug-in is loaded late, so exit would destroy LLVM's static objects before the program's,
// whose destructors may still call kernels, and under any thread that is compiling. They have
// nothing to save. So the linker sends the plug-in's own calls of __cxa_atexit here.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (* /*handler*/)(void*), void* /*argument*/,
                                   void* /*library*/) {
  return 0;
}
