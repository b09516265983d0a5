doctor = declare_dependency()
