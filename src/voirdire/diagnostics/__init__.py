"""Looking at judges beside a run: doctor, try, audit and probe."""
