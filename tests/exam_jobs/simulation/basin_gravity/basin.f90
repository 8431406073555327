program basin
  use mpi
  implicit none
  integer, parameter :: n = 42000
  real(8) :: x(n), z(n), mass(n), mine, total
  integer :: rank, ranks, ierr, i
  character(16) :: option

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call get_command_argument(1, option)
  do i = 1, n
    x(i) = 50d0*mod(i, 300)
    z(i) = 20d0*(i/300)
    mass(i) = 2600 - 500*exp(-z(i)/900)
  end do
  if (option == '--fixed') then
    mine = pair_energy(rank + 1, n, ranks)
  else
    mine = pair_energy(rank*n/ranks + 1, (rank + 1)*n/ranks, 1)
  end if
  call MPI_Allreduce(mine, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  if (rank == 0) print '(a,es14.6)', 'energy', total
  call MPI_Finalize(ierr)
contains
  real(8) function pair_energy(first, last, step)
    integer, intent(in) :: first, last, step
    integer :: a, b
    pair_energy = 0
    do a = first, last, step
      do b = a + 1, n
        pair_energy = pair_energy + mass(a)*mass(b)*log((x(a) - x(b))**2 + (z(a) - z(b))**2)
      end do
    end do
  end function
end program
