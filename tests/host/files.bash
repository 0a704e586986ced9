# The throw-away host's file systems.

OVERLAID=(etc usr var)

# Copies what the host needs of the checkout, which the mounts may be about to hide.
files_stage() {
    local stage=$1 part
    local copy=$stage$CHECKOUT
    # With "all" taken as done, so that root builds nothing in the caller's checkout.
    make --silent --old-file all install BUILD="$BUILD" DESTDIR="$stage" PREFIX=/usr ||
        die "cannot install the programs; run make first"
    mkdir -p "$copy/build"
    cp -r --parents tests README.md lib/wire/daemon.h "$copy"
    for part in "$BUILD"/{bin,sbin,libexec,share,package}; do
        [[ ! -d $part ]] || cp -r "$part" "$copy/build"
    done
    [[ ! -d $BUILD/capped ]] || (cd "$BUILD" && cp -r --parents capped/{bin,libexec} "$copy/build")
    if [[ -d ../shared/data ]]; then
        mkdir "$copy/../shared"
        cp -r ../shared/data "$copy/../shared"
    fi
    chmod -R u+w,go=u-w "$stage"
}

files_mount() {
    local name layer
    mount -n -t tmpfs -o mode=755 test-host "$SCRATCH/run"
    files_stage "$SCRATCH$HOST_STATE/stage"
    mount -n --move "$SCRATCH/run" /run
    mkdir -m 1777 /run/lock
    mount -n --bind "$SCRATCH/home" /home
    mount -n -t tmpfs test-host /tmp
    mount -n -t tmpfs test-host /dev/shm
    for name in "${OVERLAID[@]}"; do
        layer=$HOST_STATE/layers/$name
        mkdir -p "$layer"/{upper,work}
        mount -n -t overlay -o "lowerdir=/$name,upperdir=$layer/upper,workdir=$layer/work" \
            test-host "/$name"
    done
    # The uppers hold copies of hidden files under a second name.
    chmod 700 "$HOST_STATE/layers"
    # Keeps a slip under as_root from changing /root, /opt and the like. With "bind", only this
    # namespace's view is affected.
    mount -n -o remount,bind,ro /
    cd /
}

files_verify() {
    local name
    for name in "${OVERLAID[@]}" run tmp; do
        [[ $(findmnt --noheadings --output SOURCE --mountpoint "/$name" | tail -n 1) == test-host ]] ||
            die "/$name is the real machine's"
    done
    for name in "${OVERLAID[@]}"; do
        touch "/$name/.probe"
        [[ -e $HOST_STATE/layers/$name/upper/.probe ]] || die "writes to /$name would last"
        rm "/$name/.probe"
    done
    [[ -z $(ls -A /home) ]] || die "/home is the real machine's"
}

files_forget_sbxsh() {
    rm -rf /etc/sbxsh /var/{lib,log}/sbxsh /usr{,/local}/{libexec,share}/sbxsh \
        /usr{,/local}/{bin/sbxsh,bin/sbxctl,sbin/sbxpolicyd} /usr/lib{,/*}/security/pam_sbxsh.so \
        /usr{,/local}/share/{doc,man/man?,bash-completion/completions}/{,pam_}sbx* \
        /etc/{apparmor,logrotate}.d/sbxsh \
        /usr/share/pam-configs/sbxsh /{etc,usr/lib}/systemd/system{,/*.wants}/sbxpolicyd.service*
    sed -i '/^\(sbxproxy\|sbxsh-login\):/d' /etc/{passwd,shadow,group,gshadow}
    { grep -rls sbxsh /etc/pam.d /var/lib/pam || true; } | xargs --no-run-if-empty sed -i /sbxsh/d
}

# Drops the settings that would make a test's result depend on the machine, and the keys and jobs
# that a test's own sshd or cron must not take up.
files_forget_machine() {
    files_forget_sbxsh
    rm -rf /etc/{claude-code,github-copilot} /etc/{gitconfig,npmrc,tmux.conf} /usr/etc/npmrc \
        /etc/ssh/{sshd_config,sshd_config.d/*,ssh_host_*,sshrc} /etc/hosts.{allow,deny} \
        /etc/{crontab,cron.*/*,{cron,at}.{allow,deny}} /var/spool/cron/{crontabs,atjobs}/* \
        /etc/sudoers.d/* /etc/{nginx,tinyproxy} /var/lib/systemd/linger
    # Enrolment asks an installed sshd about its settings. A test that wants one installs it.
    rm -f /usr/sbin/sshd
    : >/etc/environment
}

files_install() {
    local folder
    rm -rf "$CHECKOUT" "${CHECKOUT%/*}/shared"
    # One by one, since /lib and its like are links into /usr.
    for folder in "$HOST_STATE"/stage/*; do
        cp -r "$folder/." "/${folder##*/}/"
    done
    rm -r "$HOST_STATE/stage"
}
