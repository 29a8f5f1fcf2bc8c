// What parameters/containers.rs needs of the standard library's containers, whose layout only C++ knows.
#include <new>
#include <string>
#include <unordered_map>

using Map = std::unordered_map<std::string, size_t>;

extern "C" {

const char* weftblas_string_text(const std::string* string) noexcept { return string->c_str(); }

size_t weftblas_map_size(const Map* map) noexcept { return map->size(); }

void weftblas_map_entries(const Map* map, const char** names, size_t* values) noexcept {
    for (const auto& entry : *map) {
        *names++ = entry.first.c_str();
        *values++ = entry.second;
    }
}

bool weftblas_map_set(Map* map, const char* name, size_t name_len, size_t value) noexcept {
    try {
        (*map)[std::string(name, name_len)] = value;
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    }
}
}
