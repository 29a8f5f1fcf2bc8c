/* Loads each argument as Python loads a module, and calls it. `direct` calls BLAS with none. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    for (int word = 1; word < count; word++) {
        if (!strcmp(words[word], "direct")) {
            double x = 1, (*dot)(long *, double *, long *, double *, long *) = dlsym(RTLD_DEFAULT, "ddot_");
            long one = 1;
            printf("%g\n", dot(&one, &x, &one, &x, &one));
            continue;
        }
        void *plugin = dlopen(words[word], RTLD_NOW | RTLD_LOCAL);
        if (!plugin) return 3;
        ((void (*)(void))dlsym(plugin, "print_dots"))();
    }
    return 0;
}
