/* Python as a library. Built without PIE, this holds its own copy of PyCode_Type. */
#include <Python.h>

int main(int argc, char **argv)
{
    return PyCode_Type.tp_name ? Py_BytesMain(argc, argv) : 1;
}
