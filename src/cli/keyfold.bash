# shellcheck shell=bash
# Bash completion for keyfold. It takes the steps and options from keyfold's own help, so it is
# never out of date.

# The names that `keyfold help [STEP]` lists and that start with a character of the class $2.
_keyfold_list_names() {
    "$1" help ${3:+"$3"} 2>/dev/null | sed -n "s/^  \(${2}[a-z-]*\).*/\1/p"
}

# The placeholder of the value that the option $2 takes, if it takes one.
_keyfold_get_placeholder() {
    [[ $2 =~ ^--[a-z-]+$ ]] || return 0
    "$1" help ${3:+"$3"} 2>/dev/null | sed -n "s/^  $2 \([^ ][^ ]*\).*/\1/p"
}

_keyfold() {
    local program=${1/#\~\//$HOME/} current=${COMP_WORDS[COMP_CWORD]}
    local step='' placeholder='' seen_then='' names='' choices='' word i

    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == = ]]; then
            continue # bash splits --how=left into three words
        elif [[ -n $placeholder ]]; then
            placeholder=''
        elif [[ $word == 'then' ]]; then
            step='' seen_then=yes
        elif [[ $word == -* ]]; then
            placeholder=$(_keyfold_get_placeholder "$program" "$word" "$step")
        elif [[ -z $step ]]; then
            step=$word
        elif [[ $step == as ]]; then
            names+="$word"$'\n'
        fi
    done
    [[ $current == = ]] && current=''

    local completes_files=''
    if [[ $placeholder =~ ^[a-z0-9]+(\|[a-z0-9]+)+$ ]]; then
        choices=${placeholder//|/$'\n'}
    elif [[ -n $placeholder ]]; then
        completes_files=yes
    elif [[ $current == -* && (-n $step || -z $seen_then) ]]; then
        choices=$(_keyfold_list_names "$program" '-' "$step")
    elif [[ -z $step || $step == help ]]; then
        choices=$(_keyfold_list_names "$program" '[a-z]')
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} != "$step" ]]; then
        choices='then' completes_files=yes
    else
        case $("$program" help "$step" 2>/dev/null | head -n 1) in
        *OTHER*) choices=$names completes_files=yes ;;
        *PATH* | *PROFILE*) completes_files=yes ;;
        *' from '*) choices=$names ;;
        *"$step" | *"$step [OPTION]...") choices='then' ;;
        esac
    fi

    # Not compgen -W, which would expand what the user typed as a name.
    COMPREPLY=()
    while IFS= read -r word; do
        [[ -n $word && $word == "$current"* ]] && COMPREPLY+=("$word")
    done <<<"$choices"
    if [[ -n $completes_files ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
    fi
}

complete -F _keyfold keyfold
