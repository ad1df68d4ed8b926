// Lets libraries from a newer Debian run on Debian 12's libc, libm and libstdc++. unpack.sh makes them ask this library
// for every symbol version. It defines the few symbols that are new, and leaves all others to the system's libraries.
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <iostream> // Sets up std::cout and the others, which is the work of ios_base_library_init.
#include <string>
#include <sys/stat.h>

#define JUMP(name, target) ".globl " name "\n.type " name ", @function\n" name ": jmp " target "@PLT\n"
#define WITHOUT_C23(name) asm(JUMP("__isoc23_" #name, #name))
#define OLDEST_VERSION(name) asm(JUMP(#name, "old_" #name) ".symver old_" #name ", " #name "@GLIBC_2.2.5")

WITHOUT_C23(strtol);
WITHOUT_C23(strtoll);
WITHOUT_C23(strtoul);
WITHOUT_C23(strtoull);
WITHOUT_C23(strtoimax);
WITHOUT_C23(strtoumax);
WITHOUT_C23(wcstol);
WITHOUT_C23(scanf);
WITHOUT_C23(sscanf);
OLDEST_VERSION(fmod);
OLDEST_VERSION(fmodf);
OLDEST_VERSION(cfgetispeed);
OLDEST_VERSION(cfgetospeed);
OLDEST_VERSION(cfsetispeed);
OLDEST_VERSION(cfsetospeed);
asm(JUMP("__cxa_call_terminate", "_ZSt9terminatev"));

extern "C" void init_streams() asm("_ZSt21ios_base_library_initv");
void init_streams()
{
}

// std::string::_M_replace_cold, for a replacement that lies within the string itself.
extern "C" void
replace_overlapping(void *self, char *at, size_t removed, const char *text, size_t size,
                    size_t tail) asm("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm");
void replace_overlapping(void * /*self*/, char *at, size_t removed, const char *text, size_t size, size_t tail)
{
    const std::string copy(text, size);
    std::memmove(at + size, at + removed, tail);
    copy.copy(at, size);
}

namespace
{

// The compiler's precompiled header refers to clang's headers where Debian installs them. Ours are beside lib/.
std::string moved(const std::string &path)
{
    Dl_info self;
    if (path.compare(0, std::strlen(CLANG_HEADERS), CLANG_HEADERS) != 0 ||
        dladdr(reinterpret_cast<void *>(moved), &self) == 0)
        return path;
    const std::string library = self.dli_fname;
    return library.substr(0, library.rfind('/')) + "/../include" + path.substr(std::strlen(CLANG_HEADERS));
}

} // namespace

// LLVM is patched to call these two in place of open and stat.
extern "C" int moved_open(const char *path, int flags, int mode)
{
    return open(moved(path).c_str(), flags, mode);
}

extern "C" int moved_stat(const char *path, struct stat *status)
{
    return stat(moved(path).c_str(), status);
}
