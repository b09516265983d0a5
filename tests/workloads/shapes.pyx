# cython: language_level=3, cdivision=True
# Each kind of function that Cython compiles. All of them spend their time in spin().


cdef double spin(long n):
    cdef double total = 1
    cdef long i
    for i in range(n):
        total = total / 1.0001 + i  # hot
    return total


def plain(n):
    return spin(n) + 1  # in plain


cpdef double both(long n):
    return spin(n) + 2  # in both


cdef class Circle:
    def area(self, n):
        return self.measure(n) + 3  # in area

    cdef double measure(self, long n):
        return spin(n) + 4  # in measure

    @property
    def radius(self):
        return spin(100000) + 5  # in radius

    def __getitem__(self, n):
        return spin(n) + 6  # in __getitem__


class Square:
    def area(self, n):
        def side():
            return spin(n) + 7  # in side
        return side()  # calls side


def numbers(n):
    yield spin(n) + 8  # in numbers


ctypedef fused number:
    long
    double


def fused(number n):
    return spin(<long>n) + 9  # in fused


def call_back(function, n):
    return [function(n)]  # in call_back
