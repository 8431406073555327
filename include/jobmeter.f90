! jobmeter.h for Fortran. Compile this file with your program, since compilers cannot share modules, and link with
! -ljobmeter. Trailing blanks in a name do not count.
module jobmeter
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_null_char
    use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
    implicit none
    private
    public :: jobmeter_begin, jobmeter_end, jobmeter_count, jobmeter_result

    interface
        subroutine c_begin(name) bind(c, name="jobmeter_begin")
            import :: c_char
            character(kind=c_char), intent(in) :: name(*)
        end subroutine

        subroutine c_end(name) bind(c, name="jobmeter_end")
            import :: c_char
            character(kind=c_char), intent(in) :: name(*)
        end subroutine

        subroutine c_count(name, amount) bind(c, name="jobmeter_count")
            import :: c_char, c_double
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: amount
        end subroutine

        subroutine c_result(name, score) bind(c, name="jobmeter_result")
            import :: c_char, c_double
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: score
        end subroutine
    end interface

    interface jobmeter_begin
        module procedure begin_region
    end interface

    interface jobmeter_end
        module procedure end_region
    end interface

    interface jobmeter_count
        module procedure count_int32, count_int64, count_real32, count_real64
    end interface

    interface jobmeter_result
        module procedure result_int32, result_int64, result_real32, result_real64
    end interface

contains

    subroutine begin_region(name)
        character(*), intent(in) :: name
        call c_begin(trim(name)//c_null_char)
    end subroutine

    subroutine end_region(name)
        character(*), intent(in) :: name
        call c_end(trim(name)//c_null_char)
    end subroutine

    subroutine count_real64(name, amount)
        character(*), intent(in) :: name
        real(real64), intent(in) :: amount
        call c_count(trim(name)//c_null_char, real(amount, c_double))
    end subroutine

    subroutine count_real32(name, amount)
        character(*), intent(in) :: name
        real(real32), intent(in) :: amount
        call count_real64(name, real(amount, real64))
    end subroutine

    subroutine count_int32(name, amount)
        character(*), intent(in) :: name
        integer(int32), intent(in) :: amount
        call count_real64(name, real(amount, real64))
    end subroutine

    subroutine count_int64(name, amount)
        character(*), intent(in) :: name
        integer(int64), intent(in) :: amount
        call count_real64(name, real(amount, real64))
    end subroutine

    subroutine result_real64(name, score)
        character(*), intent(in) :: name
        real(real64), intent(in) :: score
        call c_result(trim(name)//c_null_char, real(score, c_double))
    end subroutine

    subroutine result_real32(name, score)
        character(*), intent(in) :: name
        real(real32), intent(in) :: score
        call result_real64(name, real(score, real64))
    end subroutine

    subroutine result_int32(name, score)
        character(*), intent(in) :: name
        integer(int32), intent(in) :: score
        call result_real64(name, real(score, real64))
    end subroutine

    subroutine result_int64(name, score)
        character(*), intent(in) :: name
        integer(int64), intent(in) :: score
        call result_real64(name, real(score, real64))
    end subroutine
end module
