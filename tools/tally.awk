# Passes one run's TAP through, and appends "PASSED FAILED SKIPPED" to the file named by `counts`.
# The last line, "# exit STATUS", is the runner's. A run that breaks off counts as one more failure.

/^1\.\.[0-9]+/ { planned = substr($1, 4) + 0; has_plan = 1 }
/^ok [0-9]+ / { if (tolower($0) ~ / # skip( |$)/) skipped++; else passed++ }
/^not ok [0-9]+ / { failed++ }
/^# exit [0-9]+$/ { status = $3; next }
NF { print; fflush() }

END {
    ran = passed + failed + skipped
    if (!has_plan || ran != planned)
        problem = "reported " ran " of " (has_plan ? planned : "an unknown number of") " tests"
    else if (status != 0 && !failed && !(ran == 0 && status == 1 && may_be_empty))
        problem = "failed outside its tests"
    if (problem) {
        print "not ok - " name " " problem " (exit status " status ")"
        failed++
    }
    print passed + 0, failed + 0, skipped + 0 >> counts
}
