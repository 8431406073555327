BEGIN {
  srand(strip)
  for (i = 0; i < 29000; i++) {
    x = 400 * strip + rand() * 400
    y = i / 20
    printf "%.2f %.2f %.2f %d\n", 512000 + x, 4810000 + y, 300 + 40 * sin(x / 90) + rand(), 2 + rand() * 4
  }
}
