! Rank 1 has five times the work of the others.
subroutine solve(rounds)
  integer :: rounds, i
  real(8), volatile :: total
  total = 0
  do i = 1, rounds
    total = total + i
  end do
end subroutine

program job
  use mpi
  integer :: rank, status, is_done = 0
  real(8) :: start
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  start = MPI_Wtime()
  do while (is_done == 0)
    call solve(10000000 * merge(5, 1, rank == 1))
    is_done = merge(1, 0, MPI_Wtime() - start > 4)
    call MPI_Allreduce(MPI_IN_PLACE, is_done, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, status)
  end do
  call MPI_Finalize(status)
end program
