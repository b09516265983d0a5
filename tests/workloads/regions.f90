! Each kind of Fortran procedure. All of them spend their time in spin().
module physics
  implicit none
contains

  subroutine spin(total)
    real(8), intent(inout) :: total
    integer :: i
    do i = 1, 100000
      total = total / 1.0001d0 + i  ! hot
    end do
  end subroutine

  subroutine host(total)
    real(8), intent(inout) :: total
    call contained()  ! in host
  contains
    subroutine contained()
      call spin(total)  ! in contained
    end subroutine
  end subroutine

  subroutine parallel(total)
    real(8), intent(inout) :: total
    !$omp parallel num_threads(1)
    call spin(total)  ! in the region
    !$omp end parallel
  end subroutine

end module

subroutine outside(total)
  use physics
  real(8), intent(inout) :: total
  call host(total)  ! calls host
  call parallel(total)  ! calls parallel
end subroutine
