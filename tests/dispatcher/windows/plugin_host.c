/* An executable that makes no OpenCL call: `plugin_host DLL STEP...` runs the test application inside that DLL. */

#include <stdint.h>
#include <windows.h>

int main(int count, char **words)
{
    typedef int (*entry)(int, char **);
    entry run = (entry)(uintptr_t)GetProcAddress(LoadLibraryA(words[1]), "plugin_main");
    return run ? run(count - 1, words + 1) : 9;
}
