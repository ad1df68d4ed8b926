#include "observe/host.h"

#ifdef _WIN32

uint64_t clspec_milliseconds(void)
{
    const uint64_t from_1601_to_1970 = UINT64_C(11644473600000);
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) / 10000 - from_1601_to_1970;
}

uint64_t clspec_back_off(uint64_t start)
{
    uint64_t now = clspec_milliseconds(), waited = now > start ? now - start : 0;
    Sleep(waited < 20 ? 0 : 1); /* The shortest sleep may last 16 ms. */
    return waited;
}

uint64_t clspec_file_size(const char *path)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    WIN32_FILE_ATTRIBUTE_DATA facts;
    if (!GetFileAttributesExW(clspec_widen(path, wide), GetFileExInfoStandard, &facts))
        return CLSPEC_NO_SIZE;
    return (uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow;
}

int clspec_disk_space(const char *path, uint64_t *available, uint64_t *total)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    ULARGE_INTEGER free_bytes, all_bytes;
    if (!GetDiskFreeSpaceExW(clspec_widen(path, wide), &free_bytes, &all_bytes, NULL))
        return 0;
    *available = free_bytes.QuadPart;
    *total = all_bytes.QuadPart;
    return 1;
}

/* A function of advapi32.dll, which is looked up so that the link needs no further library. */
static uintptr_t clspec_security_function(const char *name)
{
    HMODULE library = LoadLibraryW(L"advapi32.dll");
    return library ? (uintptr_t)GetProcAddress(library, name) : 0;
}

/* Appends the user's security identifier as text. */
static int clspec_append_user(clspec_buffer *into)
{
    typedef BOOL(WINAPI * opener)(HANDLE, DWORD, HANDLE *);
    typedef BOOL(WINAPI * asker)(HANDLE, TOKEN_INFORMATION_CLASS, void *, DWORD, DWORD *);
    typedef BOOL(WINAPI * speller)(PSID, char **);
    opener open_token = (opener)clspec_security_function("OpenProcessToken");
    asker ask = (asker)clspec_security_function("GetTokenInformation");
    speller spell = (speller)clspec_security_function("ConvertSidToStringSidA");
    TOKEN_USER user[16]; /* The identifier's bytes follow the first. */
    HANDLE token;
    DWORD size;
    char *text;
    int known;
    if (!open_token || !ask || !spell || !open_token(GetCurrentProcess(), TOKEN_QUERY, &token))
        return 0;
    known = ask(token, TokenUser, user, sizeof user, &size) && spell(user[0].User.Sid, &text);
    CloseHandle(token);
    if (known) {
        clspec_append_text(into, text);
        LocalFree(text);
    }
    return known;
}

/* Its access list takes nothing from its parent's, admits the user alone, and is inherited. */
void clspec_make_private_directory(const char *path)
{
    typedef BOOL(WINAPI * parser)(const char *, DWORD, PSECURITY_DESCRIPTOR *, ULONG *);
    parser parse = (parser)clspec_security_function("ConvertStringSecurityDescriptorToSecurityDescriptorA");
    SECURITY_ATTRIBUTES attributes = {sizeof attributes, NULL, FALSE};
    clspec_buffer rule = CLSPEC_EMPTY_BUFFER;
    wchar_t wide[CLSPEC_PATH_LENGTH];
    int known;
    clspec_append_text(&rule, "D:P(A;OICI;FA;;;");
    known = clspec_append_user(&rule);
    clspec_append_text(&rule, ")");
    if (known && parse && !rule.failed && parse(rule.data, 1, &attributes.lpSecurityDescriptor, NULL)) {
        CreateDirectoryW(clspec_widen(path, wide), &attributes);
        LocalFree(attributes.lpSecurityDescriptor);
    }
    clspec_free_buffer(&rule);
}

#endif
