use strict;
use warnings;

my ($path, $fixed) = @ARGV;
open my $file, '<', $path or die "$path: $!";
my @words = <$file>;
my %known = $fixed ? map { $_ => 1 } @words : ();
while (my $word = <STDIN>) {
    my $found = $fixed ? $known{$word} : grep { $_ eq $word } @words;
    print $word unless $found;
}
