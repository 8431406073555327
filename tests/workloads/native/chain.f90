! Blocks in a known chain of calls.
module physics
contains
    subroutine relax(steps)
        integer, intent(out) :: steps
        read (*, *) steps
    end subroutine
end module

program chain
    use physics
    integer :: steps
    call relax(steps)
    print *, steps
end program
