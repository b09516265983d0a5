/* A program that links the interpreter statically, and runs a script from a function of its own. */
int Py_BytesMain(int argc, char **argv);

__attribute__((noinline)) int host_serve(int argc, char **argv)
{
    return Py_BytesMain(argc, argv) + 1;
}

int main(int argc, char **argv)
{
    return host_serve(argc, argv) - 1;
}
