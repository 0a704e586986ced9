# Turns the Markdown that docs/ uses into a manual page, so that a page can take its text from there.
# usage: awk -v name=sbxsh.1 -v version=V -v date=D -f man/render.awk FILE
#
# A line "<!-- include FILE -->" stands for that file without its title. A table's rows become
# tagged paragraphs, since most are too wide for a terminal.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    gsub(/~/, "\\(ti", text)
    return text ~ /^\./ ? "\\&" text : text
}

function resolve_links(text,    done, parts) {
    for (done = ""; match(text, /\[[^][]+\]\(([a-z.\/-]+\.md|#)[^)]*\)/); ) {
        split(substr(text, RSTART + 1, RLENGTH - 2), parts, /\]\(|#/)
        sub(/^\.\.\//, "", parts[2])
        done = done substr(text, 1, RSTART - 1) parts[1]
        if (parts[2] != "" && parts[2] != parts[1])
            done = done " (" parts[2] ")"
        text = substr(text, RSTART + RLENGTH)
    }
    return done text
}

# Backquotes and stars may close on a later line. Stars in code are text.
function inline(text,    count, parts, at, done) {
    count = split(escape(resolve_links(text)), parts, "`")
    for (at = 1; at <= count; at++) {
        if (at > 1)
            done = done ((in_code = !in_code) ? "\\fB" : "\\fR")
        while (!in_code && sub(/\*\*/, in_stress ? "\\fR" : "\\fI", parts[at]))
            in_stress = !in_stress
        done = done parts[at]
    }
    return done
}

function split_row(line, cells,    count, at) {
    gsub(/\\\|/, SUBSEP, line)
    count = split(substr(line, 2), cells, "|") - 1
    for (at = 1; at <= count; at++) {
        gsub(/^ +| +$/, "", cells[at])
        gsub(SUBSEP, "|", cells[at])
    }
    return count
}

# Where a last column gives the meaning, the others are short, and share a line.
function row(line,    count, cells, at, separator, text) {
    count = split_row(line, cells)
    if (cells[1] != "")
        tag = inline(cells[1])
    separator = heads[count] == "Meaning" ? "; " : "\n.br\n"
    for (at = 2; at <= count; at++)
        if (cells[at] != "")
            text = text (text == "" ? "" : at == count ? "\n.br\n" : separator) \
                (count > 2 && heads[at] != "Meaning" ? inline(heads[at]) ": " : "") inline(cells[at])
    print ".TP\n\\&" tag "\n" (text == "" ? "\\&" : text)
}

function render(line) {
    if (line ~ /^```/)
        print (in_example = !in_example) ? ".PP\n.RS 2\n.EX" : ".EE\n.RE\n.nh"
    else if (in_example)
        print escape(line)
    else if (line ~ /^(# |<!--|\|[-| :]+$)/)
        return
    else if (line ~ /^## /) {
        gsub(/^## |\[|\]\([^)]*\)/, "", line)
        print ".SH " inline(toupper(line))
    } else if (line ~ /^###+ /)
        print ".SS " inline(substr(line, index(line, " ") + 1))
    else if (line ~ /^\|/ && starts)
        split_row(line, heads)
    else if (line ~ /^\|/)
        row(line)
    else if (line ~ /^- /)
        print ".IP \\(bu 2\n" inline(substr(line, 3))
    else if (line != "") {
        sub(/^ +/, "", line)
        print (starts ? ".PP\n" : "") inline(line)
    }
    starts = line == ""
}

BEGIN {
    match(name, /\.[0-9]$/)
    printf ".TH %s %s %s \"sbxsh %s\"\n.nh\n.ad l\n", toupper(substr(name, 1, RSTART - 1)),
        substr(name, RSTART + 1), date, version
}

$1 $2 == "<!--include" {
    while ((status = (getline line <$3)) > 0)
        render(line)
    if (status < 0) {
        print FILENAME ": cannot read " $3 >"/dev/stderr"
        exit 1
    }
    next
}

{ render($0) }

END { print ".PP\nThe pages whose names end in .md are in share/doc/sbxsh, under /usr or /usr/local." }
