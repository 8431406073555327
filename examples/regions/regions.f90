! gfortran $(pkg-config --variable=fortran_module jobmeter) regions.f90 $(pkg-config --libs jobmeter) -o regions
program regions
    use jobmeter
    implicit none
    character(len=16) :: name = "solve"
    double precision :: total = 0
    integer :: step, i

    do step = 1, 10
        call jobmeter_begin(name)
        do i = 1, 5000000
            total = total + 1d0/i
        end do
        call jobmeter_end("solve")
        call jobmeter_count("terms", 5000000)
    end do
    print *, total
end program
