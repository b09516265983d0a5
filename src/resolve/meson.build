resolve = declare_dependency()
