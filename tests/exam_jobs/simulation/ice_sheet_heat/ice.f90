module thermal
  implicit none
  integer, parameter :: n = 2048
contains
  subroutine conduct(t, next)
    real, intent(in) :: t(n, n)
    real, intent(inout) :: next(n, n)
    next(2:n-1, 2:n-1) = 0.6*t(2:n-1, 2:n-1) + 0.1*(t(1:n-2, 2:n-1) + t(3:n, 2:n-1) &
                         + t(2:n-1, 1:n-2) + t(2:n-1, 3:n))
  end subroutine

  subroutine advect(t, next, flow, by_column)
    real, intent(in) :: t(n, n), flow(n, n)
    real, intent(inout) :: next(n, n)
    logical, intent(in) :: by_column
    integer :: i, j
    if (by_column) then
      next(2:n, :) = t(2:n, :) - flow(2:n, :)*(t(2:n, :) - t(1:n-1, :))
      return
    end if
    do i = 2, n
      do j = 1, n
        next(i, j) = t(i, j) - flow(i, j)*(t(i, j) - t(i - 1, j))
      end do
    end do
  end subroutine
end module

program ice
  use thermal
  implicit none
  real, allocatable :: t(:, :), work(:, :), flow(:, :)
  character(16) :: option
  integer :: k
  call get_command_argument(1, option)
  allocate (t(n, n), work(n, n), flow(n, n))
  do k = 1, n
    t(:, k) = 243 + 28*(real(k)/n)**2
    flow(:, k) = 0.3*(1 - (real(k)/n)**4)
  end do
  t(1, :) = 240
  work = t
  do k = 1, 32
    call conduct(t, work)
    call advect(work, t, flow, option == '--fixed')
  end do
  print '(a,f10.4)', 'mean kelvin', sum(dble(t))/n/n
end program
