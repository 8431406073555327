program score
  use mpi
  implicit none
  integer, parameter :: dims = 40, parts = 512, frames = 600000
  real(8) :: means(dims, parts), frame(dims), mine, total
  integer :: rank, ranks, status, t, k

  call mpi_init(status)
  call mpi_comm_rank(mpi_comm_world, rank, status)
  call mpi_comm_size(mpi_comm_world, ranks, status)
  do k = 1, parts
    call fill(means(:, k), -k)
  end do
  mine = 0
  do t = rank + 1, frames, ranks
    call fill(frame, t)
    mine = mine + log_likelihood(frame)
  end do
  call mpi_reduce(mine, total, 1, mpi_double_precision, mpi_sum, 0, mpi_comm_world, status)
  if (rank == 0) print '(f12.5)', total / frames
  call mpi_finalize(status)

contains

  subroutine fill(vector, seed)
    real(8), intent(out) :: vector(dims)
    integer, intent(in) :: seed
    integer :: d
    do d = 1, dims
      vector(d) = modulo(seed * d * 37, 1013) / 500d0
    end do
  end subroutine

  real(8) function log_likelihood(x)
    real(8), intent(in) :: x(dims)
    real(8) :: terms(parts), top
    integer :: p
    do p = 1, parts
      terms(p) = -0.5d0 * sum((x - means(:, p))**2)
    end do
    top = maxval(terms)
    log_likelihood = top + log(sum(exp(terms - top)) / parts)
  end function
end program
