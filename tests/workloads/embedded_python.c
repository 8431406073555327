/* Usage: embedded_python LIBPYTHON SCRIPT. Loads the interpreter late, and starts it twice. */
#include <dlfcn.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    usleep(300000);
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library)
        return 2;
    int failures = 0;
    for (int round = 0; round < 2; round++) {
        ((void (*)(void))dlsym(library, "Py_Initialize"))();
        failures += ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(argv[2]) != 0;
        ((void (*)(void))dlsym(library, "Py_Finalize"))();
    }
    return failures;
}
