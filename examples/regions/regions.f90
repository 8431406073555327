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
        call jobmeter_count("terms", 5000000)
        call jobmeter_end("solve")
    end do
    call jobmeter_result("answer", total)
    print *, total
end program
