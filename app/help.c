/* The text of --help. It should be enough for a newcomer to work from, without the manual. */
#include "help.h"

#include <stdio.h>

static const char usage[] =
    "h5sift filters, histograms and reduces HDF5 and NetCDF data of any size.\n"
    "\n"
    "usage: h5sift INPUT... [-e STATEMENTS]... [-f JOBFILE]... [-o OUTPUT] [options]\n"
    "\n"
    "  h5sift dump.h5                                  list the datasets\n"
    "  h5sift dump.h5 -e 'm = mean(x); sd = std(x)'    print results\n"
    "  h5sift dump.h5 -e 'h = histogram x' --plot .    draw h.png\n"
    "  mpirun -n 4 --bind-to none h5sift 'dump.*.h5' -o beam.h5 \\\n"
    "    -e 'let speed = sqrt(ux^2 + uy^2 + uz^2)' \\\n"
    "    -e 'fast      = select x, id where speed > 3.4' \\\n"
    "    -e 'spectrum  = histogram speed bins 1024 from 0 to 6' \\\n"
    "    -e 'profile   = mean(density) over 1, 2'\n"
    "\n"
    "An INPUT is a file, a quoted pattern, or @LIST (a file of names). Several are\n"
    "joined along their first axis. Results of the same data share one read of it.\n"
    "\n";

static const char option_list[] =
    "Options:\n"
    "  -e, --statements TEXT  statements, in single quotes; may be repeated\n"
    "  -f, --file JOBFILE     statements from a file; - is standard input\n"
    "  -o, --output FILE      write the results as HDF5, instead of printing them\n"
    "  --group PATH           where names start: a group or a table; may hold *\n"
    "  --plot DIR             draw DIR/NAME.png of 1-D and 2-D results, by gnuplot\n"
    "  --all                  do not abridge the listing or the printed results\n"
    "  --explain              show passes, bytes, memory and shapes; do not run\n"
    "  --device auto|cpu|gpu  auto, the default, uses whatever is fastest\n"
    "  --mpi-buffers WHERE    auto, host or device; host keeps GPU memory from MPI\n"
    "  --threads N            for each rank (default: its share of the cores)\n"
    "  --memory SIZE          for each rank: 512M, 8G (default: half of its limit)\n"
    "  --scratch DIR          where results spill past that (default: by the output)\n"
    "  --skip-absent          a file without the dataset adds no rows\n"
    "  --exact                the same bits for any ranks, threads, chunks and device\n"
    "  --compress             shuffle and deflate the output's large results\n"
    "  --overwrite            replace a file that h5sift did not write\n"
    "  --report FILE          each rank's device, bytes, memory and times, as JSON\n"
    "  -q, --quiet            no progress, warnings or summary\n"
    "  -h, --help             this text\n"
    "  -V, --version          the version\n"
    "\n";

static const char statements[] =
    "Statements, separated by ; or white space. # starts a comment.\n"
    "  let NAME = EXPR        a name for an expression, or any result not to write\n"
    "  NAME = select EXPR [as NAME], ... [where EXPR] [unordered]\n"
    "  NAME = histogram BINS, ... [over AXES] [weight EXPR] [where EXPR]\n"
    "  NAME = STAT(EXPR) [over AXES] [by BINS, ...] [weight EXPR] [where EXPR]\n"
    "  NAME = EXPR            element by element\n"
    "  NAME@units = \"K\"       sets an attribute of the result NAME\n"
    "\n"
    "  STAT  count sum mean min max var std argmin argmax any all median,\n"
    "        quantile(EXPR, Q or [Q, ...]), cov(A, B), corr(A, B), slope(Y, X)\n"
    "  AXES  those to reduce (default: all): `0, -1` or `lat, lon` or `mask 101`\n"
    "  BINS  EXPR [bins N | logbins N] [from A to B], or EXPR edges [E0, E1, ...]\n"
    "          (default: the data's range, in 100 bins or a bin for each integer)\n"
    "        unique(KEY, ...)   a cell for each distinct tuple of integers\n"
    "        monthly(time)      for each period; also hourly daily seasonal yearly\n"
    "        segment(STARTS)    for each ragged row; also segment_offsets(O) and\n"
    "                           segment_counts(N)\n"
    "\n"
    "  Clauses take no =, as in `h = histogram x bins 50 from 0 to 1 weight w`.\n"
    "  `select *` takes every column. A statistic is a whole statement, and later\n"
    "  ones may use it:  m = mean(x); sd = std(x); far = select x where x > m + 3*sd\n"
    "\n";

static const char expressions[] =
    "Expressions follow NumPy, broadcasting included:\n"
    "  datasets   x   \"/any path/x\"   \"/data/*/x\"   read(\"mask.h5\", \"/mask\")\n"
    "  parts      pos[:, 0]   a[10:-10:2, ::-1]   table.member   \"/Header\"@attribute\n"
    "  operators  + - * / // % ^ & | ~ << >> == != < <= > >= and or not\n"
    "             0 < x <= 1   x in [1, 5]\n"
    "  functions  abs sqrt exp log log10 log2 sin cos tan asin acos atan atan2 hypot\n"
    "             sinh cosh tanh asinh acosh atanh sign\n"
    "             floor ceil round radians degrees minimum maximum clip isnan\n"
    "             isinf isfinite xor where(c, a, b); float32() int64()...; pi nan inf\n"
    "  position   index()   index(AXIS)   file()   piece()   segment(STARTS)\n"
    "  lookups    table[ARRAY]   lookup(RESULT [, KEY, ...]), as in t - lookup(clim)\n"
    "  calendar   year month day dayofyear hour season, as in `by month(time)`\n"
    "  ranges     t[lat from 30 to 60, lon near 10]   time >= date(2001, 12, 31)\n"
    "  axes       shift(x, AXIS, K)   cumsum(x, AXIS)   dims(x, lat, lon)   stack(x)\n"
    "             rolling_mean(x, AXIS, N); also rolling_sum rolling_min rolling_max\n"
    "\n"
    "Packed NetCDF values are unpacked, and fill values become NaN; raw(x) does\n"
    "neither. Statistics and histograms leave NaN out, and the summary counts it.\n"
    "\n"
    "Exit status: 0 done; 2 a wrong option or statement; 1 anything else.\n"
    "More in `man h5sift`.\n";

void print_help(void)
{
    printf("%s%s%s%s", usage, option_list, statements, expressions);
}
