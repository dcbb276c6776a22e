// Keeps LLVM and oneTBB whole until the process is gone.
//
// They are loaded late, so exit would destroy their static objects before the program's, whose
// destructors may still call kernels, and under any thread that is compiling. Neither has anything
// to save. So the libraries that were loaded for this plug-in are made to register their exit
// handlers with a function that drops them. Those that the program had already are left alone.
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <span>

namespace freshet::jit {
namespace {

int drop_handler(void (* /*handler*/)(void*), void* /*argument*/, void* /*library*/) { return 0; }

// One library, as the dynamic linker has laid it out.
class Image {
 public:
  explicit Image(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  bool is_this_plugin() const { return dynamic_section() == _DYNAMIC; }

  void redirect(const char* import, uintptr_t function) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    // Relative relocations, which are most of them, come first and name no symbol.
    for (const Relocations list : {relocations(DT_JMPREL, DT_PLTRELSZ),
                                   relocations(DT_RELA, DT_RELASZ).subspan(entry(DT_RELACOUNT))}) {
      for (const ElfW(Rela) & relocation : list) {
        const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        if (symbol.st_shndx == SHN_UNDEF && std::strcmp(names + symbol.st_name, import) == 0) {
          overwrite(relocation.r_offset, function);
        }
      }
    }
  }

 private:
  using Relocations = std::span<const ElfW(Rela)>;

  template <class T>
  T* at(uintptr_t offset) const {
    return reinterpret_cast<T*>(base_ + offset);  // NOLINT(performance-no-int-to-ptr)
  }

  ElfW(Phdr) segment(uint32_t type) const {
    for (const ElfW(Phdr) & each : segments_) {
      if (each.p_type == type) return each;
    }
    return {};
  }

  const ElfW(Dyn) * dynamic_section() const { return at<ElfW(Dyn)>(segment(PT_DYNAMIC).p_vaddr); }

  uintptr_t entry(int64_t tag) const {
    for (const ElfW(Dyn)* each = dynamic_section(); each->d_tag != DT_NULL; each++) {
      if (each->d_tag == tag) return each->d_un.d_val;
    }
    return 0;
  }

  // On most processors the linker has turned these offsets into addresses.
  template <class T>
  const T* table(int64_t tag) const {
    const uintptr_t place = entry(tag);
    return at<T>(place >= base_ ? place - base_ : place);
  }

  Relocations relocations(int64_t start, int64_t bytes) const {
    return {table<ElfW(Rela)>(start), entry(bytes) / sizeof(ElfW(Rela))};
  }

  void overwrite(uintptr_t offset, uintptr_t value) const {
    const uintptr_t page_bytes = getpagesize();
    const auto page_of = [&](uintptr_t place) { return place & -page_bytes; };
    const uintptr_t page = page_of(offset);
    const ElfW(Phdr) sealed = segment(PT_GNU_RELRO);
    const bool is_sealed =
        page >= page_of(sealed.p_vaddr) && page < page_of(sealed.p_vaddr + sealed.p_memsz);
    if (is_sealed && mprotect(at<void>(page), page_bytes, PROT_READ | PROT_WRITE) != 0) return;
    *at<uintptr_t>(offset) = value;
    if (is_sealed) mprotect(at<void>(page), page_bytes, PROT_READ);
  }

  uintptr_t base_;
  std::span<const ElfW(Phdr)> segments_;
};

// The plug-in is linked to be initialised before the libraries that it needs, which follow it in
// the linker's list.
__attribute__((constructor)) void drop_exit_handlers() {
  const auto visit = [](dl_phdr_info* info, size_t /*size*/, void* context) {
    bool& follows_plugin = *static_cast<bool*>(context);
    const Image image(*info);
    if (follows_plugin) image.redirect("__cxa_atexit", reinterpret_cast<uintptr_t>(drop_handler));
    follows_plugin |= image.is_this_plugin();
    return 0;
  };
  bool follows_plugin = false;
  dl_iterate_phdr(visit, &follows_plugin);
}

}  // namespace
}  // namespace freshet::jit
