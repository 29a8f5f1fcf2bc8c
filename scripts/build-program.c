/* build-program FILE OPTIONS: builds one kernel on the first OpenCL device, and prints its private memory. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

int main(int count, char** arguments) {
    static char text[1 << 20];
    const char* source = text;
    FILE* file = count == 3 ? fopen(arguments[1], "r") : NULL;
    cl_platform_id platform;
    cl_device_id device;
    if (!file || !fread(text, 1, sizeof text - 1, file) || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        puts("error: no source, or no device");
        return 1;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_kernel kernel;
    cl_ulong bytes;
    if (clBuildProgram(program, 1, &device, arguments[2], NULL, NULL) ||
        clCreateKernelsInProgram(program, 1, &kernel, NULL) ||
        clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof bytes, &bytes, NULL)) {
        text[0] = 0;
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        puts(text);
        return 1;
    }
    printf("private memory: %lu\n", (unsigned long)bytes);
    return 0;
}
