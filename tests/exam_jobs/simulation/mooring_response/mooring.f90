program mooring
  implicit none
  real(8), parameter :: dt = 2d-3
  real(8) :: s(2), k1(2), k2(2), k3(2), k4(2), t, start, middle, finish, peak
  integer :: step

  s = 0
  peak = 0
  finish = wave_force(0d0)
  do step = 0, 70000000
    t = step*dt
    start = finish
    middle = wave_force(t + dt/2)
    finish = wave_force(t + dt)
    k1 = rates(s, start)
    k2 = rates(s + dt/2*k1, middle)
    k3 = rates(s + dt/2*k2, middle)
    k4 = rates(s + dt*k3, finish)
    s = s + dt/6*(k1 + 2*k2 + 2*k3 + k4)
    peak = max(peak, abs(s(1)))
  end do
  print '(a,f9.4)', 'peak surge', peak
contains
  pure real(8) function wave_force(time)
    real(8), intent(in) :: time
    wave_force = 0.8d0*sin(0.52d0*time) + 0.3d0*sin(0.81d0*time + 1)
  end function

  pure function rates(state, force)
    real(8), intent(in) :: state(2), force
    real(8) :: rates(2)
    rates(1) = state(2)
    rates(2) = force - 0.04d0*state(2)*abs(state(2)) - 0.1d0*state(1) - 0.02d0*state(1)**3
  end function
end program
